// The C program, compiled as C++.

#include "greeting.c"

//! Names the library, binds calls between its own functions at link time, and keeps it loaded.

fn main() {
    // Not `-Bsymbolic`: programs hold their own copies of exported variables.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmpi.so.40,-Bsymbolic-functions");
    // Its threads, and the destructors that it gives the program's, outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}

//! Names the library, and binds calls between its own functions at link time.

fn main() {
    // Not `-Bsymbolic`: programs hold their own copies of exported variables.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libmpi.so.40,-Bsymbolic-functions");
}

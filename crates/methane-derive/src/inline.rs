//! `#[inline_async]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemFn, Result, ReturnType, parse_quote};

/// Writes an `async fn` as a function that returns an `async` block, which can take an attribute.
pub fn inline_async(mut function: ItemFn) -> Result<TokenStream> {
    let signature = &mut function.sig;
    if signature.asyncness.take().is_none() {
        return Err(Error::new_spanned(signature, "this is for an `async fn`"));
    }
    let output = match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, output) => quote!(#output),
    };
    signature.output = parse_quote!(-> impl ::core::future::Future<Output = #output>);
    let ItemFn {
        attrs,
        vis,
        sig,
        block,
        ..
    } = function;
    Ok(quote! {
        #(#attrs)*
        #[inline(always)]
        #[allow(clippy::manual_async_fn)]
        #vis #sig {
            #[inline(always)]
            async move #block
        }
    })
}

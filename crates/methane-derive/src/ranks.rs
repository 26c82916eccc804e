//! The attribute that turns a function of the world communicator into a test.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;
use syn::{Error, Expr, ItemFn, Result, parse_quote};

pub fn test(options: TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    if signature.inputs.len() != 1 || signature.asyncness.is_some() {
        let expected = "expected a function that is not async and takes `world: &Comm`";
        return Err(Error::new_spanned(signature, expected));
    }
    let name = signature.ident.clone();
    let options = parse(options)?;
    let attributes = std::mem::take(&mut function.attrs);
    Ok(quote! {
        #[::core::prelude::v1::test]
        #(#attributes)*
        fn #name() {
            #function
            ::methane::internal::Test {
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                #options
            }
            .run(|world| ::std::process::Termination::report(#name(world)));
        }
    })
}

/// The options, as fields of a `Test`.
fn parse(options: TokenStream) -> Result<TokenStream> {
    let (mut ranks, mut keep_survivors) = (None, false);
    let (mut timeout, mut environment): (Expr, Expr) = (parse_quote!(300), parse_quote!([]));
    let parser = syn::meta::parser(|option| {
        match option.path.require_ident()?.to_string().as_str() {
            "ranks" => ranks = Some(option.value()?.parse()?),
            "timeout" => timeout = option.value()?.parse()?,
            "env" => environment = option.value()?.parse()?,
            "keep_survivors" => keep_survivors = true,
            _ => return Err(option.error("expected `ranks`, `timeout`, `env` or `keep_survivors`")),
        }
        Ok(())
    });
    parser.parse2(options.clone())?;
    let sizes = match ranks {
        Some(Expr::Array(sizes)) if !sizes.elems.is_empty() => quote!(#sizes),
        Some(Expr::Array(_)) | None => {
            let missing = "give the number of ranks, as in `#[methane::test(ranks = 4)]`";
            return Err(Error::new_spanned(options, missing));
        }
        Some(size) => quote!([#size]),
    };
    Ok(quote! {
        sizes: &#sizes,
        seconds: #timeout,
        environment: &#environment,
        keep_survivors: #keep_survivors,
    })
}

//! The two derives. Each puts its own bound on every field, so the compiler does the checking.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Fields, Generics, Result, parse_quote};

pub fn element(input: DeriveInput) -> Result<TokenStream> {
    let (name, fields) = (&input.ident, fields_of(&input)?);
    let generics = bounded(&input, fields, quote!(::methane::Element));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (members, types) = (fields.members(), fields.iter().map(|field| &field.ty));
    let mut datatype = quote! {
        ::methane::internal::structure::<Self>(&[#((
            ::core::mem::offset_of!(Self, #members),
            <#types as ::methane::Element>::datatype,
        )),*])
    };
    datatype = quote!(unsafe { #datatype });
    // A static in a generic function would be shared by all its instances.
    if input.generics.params.is_empty() {
        datatype = quote! {
            static KNOWN: ::std::sync::OnceLock<&::methane::internal::Datatype> =
                ::std::sync::OnceLock::new();
            KNOWN.get_or_init(|| #datatype)
        };
    }
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::methane::Element for #name #arguments #bounds {
            fn datatype() -> &'static ::methane::internal::Datatype {
                #datatype
            }
        }

        #[automatically_derived]
        impl #parameters ::methane::Elements for #name #arguments #bounds {
            type Item = Self;

            fn elements(&self) -> &[Self] {
                ::core::slice::from_ref(self)
            }

            fn elements_mut(&mut self) -> &mut [Self] {
                ::core::slice::from_mut(self)
            }
        }
    })
}

pub fn any_bits(input: DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let generics = bounded(&input, fields_of(&input)?, quote!(::methane::AnyBits));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::methane::AnyBits for #name #arguments #bounds {}
    })
}

fn fields_of(input: &DeriveInput) -> Result<&Fields> {
    match &input.data {
        Data::Struct(data) => Ok(&data.fields),
        Data::Enum(_) | Data::Union(_) => Err(Error::new_spanned(
            &input.ident,
            "only a struct can be described to MPI; send an integer that stands for the variant",
        )),
    }
}

/// The struct's generics, with `bound` on the type of each field.
fn bounded(input: &DeriveInput, fields: &Fields, bound: TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote! {
        Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static
    });
    for field in fields.iter().map(|field| &field.ty) {
        predicates.push(parse_quote!(#field: #bound));
    }
    generics
}

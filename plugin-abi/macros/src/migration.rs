//! Writes the thunk and the descriptor of a `#[moonwire(migrate = "field")]` function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Member, Type};

use crate::attributes;
use crate::function::{self, Export, name_and_type};

/// A statement that lists the hook of `owner`'s `field` in `description`.
pub fn describe(export: &Export, owner: &Type, field: &str) -> syn::Result<TokenStream> {
    let signature = export.detached()?;
    if let Some(receiver) = signature.receiver() {
        return Err(syn::Error::new_spanned(
            receiver,
            "a migration's hook takes fields of the old version, by their names",
        ));
    }
    let (mut params, mut holds, mut args) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (name, ty)) in signature.inputs.iter().map(name_and_type).enumerate() {
        let (ty, lend) = match ty {
            Type::Reference(it) if matches!(&*it.elem, Type::Slice(_)) || quote!(#ty).to_string().ends_with(" str") => {
                return Err(syn::Error::new_spanned(
                    ty,
                    "take the old field as its very type, such as `&String` or `&Vec<u8>`",
                ));
            }
            Type::Reference(reference) => (&*reference.elem, quote!(::core::convert::identity)),
            _ => (ty, quote_spanned!(ty.span()=> ::core::clone::Clone::clone)),
        };
        // Lent through a local, so that the reference cannot be kept past the call.
        let held = format_ident!("held{index}");
        holds.push(quote!(let #held = &*(*__args.add(#index)).p.cast::<#ty>();));
        args.push(quote_spanned!(ty.span()=> #lend(__sdk::lend(&#held))));
        let type_name = quote!((&__sdk::Probe::<#ty>::NEW).describe(description));
        params.push(quote!(__sdk::ParamInfo { name: #name, type_name: #type_name, flags: 0 }));
    }
    let mut member: Member =
        syn::parse_str(field).map_err(|_| syn::Error::new(signature.ident.span(), "name a field"))?;
    if let Member::Named(ident) = &mut member {
        ident.set_span(signature.ident.span());
    }
    let (callee, cfg) = (&export.callee, attributes::named(export.attributes, "cfg"));
    let returned = quote_spanned!(signature.output.span()=> returned);
    let thunk = function::thunk(quote! {
        #(#holds)*
        let (field, #returned) = (__sdk::field_type(|it: &#owner| &it.#member), #callee(#(#args),*));
        field.fill(&mut __sdk::Reply::new(__call, __results, false), #returned)
    });
    Ok(quote! {
        #cfg
        {
            #thunk
            use __sdk::{Known as _, Unknown as _};
            let (owner, params) = (<#owner as ::moonwire_plugin::Layout>::describe(description), ::std::vec![#(#params),*]);
            let (name, role) = (#field, __abi::MW_ROLE_MIGRATE);
            description.icall(__sdk::Icall { name, owner, role, params, thunk: Some(__thunk), ..::core::default::Default::default() });
        }
    })
}

//! Writes the thunk and the descriptor of one exported function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, FnArg, Ident, Lifetime, Pat, ReturnType, Signature, Type, parse_quote};

use crate::attributes::{self, Marker};

/// A function that Lua can call.
pub struct Export<'a> {
    pub signature: &'a Signature,
    pub attributes: &'a [Attribute],
    pub owner: Option<&'a Ident>,
    /// The expression that the thunk calls.
    pub callee: TokenStream,
}

impl Export<'_> {
    /// A statement that lists the function in `description`. `state` is the module's state struct.
    pub fn describe(&self, state: Option<&Ident>) -> syn::Result<TokenStream> {
        self.describe_as(attributes::marker(self.attributes)?, state)
    }

    /// Its name and its role in the descriptor.
    fn place(&self, marker: Marker) -> syn::Result<(String, TokenStream)> {
        let (own, is_method) = (self.signature.ident.unraw().to_string(), self.signature.receiver().is_some());
        let without = |prefix| own.strip_prefix(prefix).unwrap_or(&own).to_owned();
        let name = match marker {
            Marker::Getter if is_method => return Ok((without("get_"), quote!(MW_ROLE_GETTER))),
            Marker::Setter if is_method => return Ok((without("set_"), quote!(MW_ROLE_SETTER))),
            Marker::Getter => return Ok((without("get_"), quote!(MW_ROLE_STATIC_GETTER))),
            Marker::Setter => return Ok((without("set_"), quote!(MW_ROLE_STATIC_SETTER))),
            Marker::Operator(name) if self.owner.is_some() => {
                return Ok((format!("__{name}"), quote!(MW_ROLE_OPERATOR)));
            }
            Marker::Operator(_) => {
                return Err(syn::Error::new(
                    self.signature.ident.span(),
                    "write an operator in the `impl` of its type",
                ));
            }
            Marker::Hook(name) => return Ok((name, quote!(MW_ROLE_HOOK))),
            Marker::Named(name) => name,
            Marker::Plain => own,
        };
        let role = match self.owner {
            Some(_) if is_method => quote!(MW_ROLE_METHOD),
            Some(_) if name == "new" => quote!(MW_ROLE_CONSTRUCTOR),
            _ => quote!(MW_ROLE_FUNCTION),
        };
        Ok((name, role))
    }

    pub fn describe_as(&self, marker: Marker, state: Option<&Ident>) -> syn::Result<TokenStream> {
        self.check()?;
        let mut signature = self.signature.clone();
        Detach { owner: self.owner }.visit_signature_mut(&mut signature);

        let (mut listed, mut holds, mut lent, mut local) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut flags = None;
        for (position, input) in signature.inputs.iter().enumerate() {
            let (name, ty) = name_and_type(input);
            let held = format_ident!("held{position}", span = Span::mixed_site());
            if let Some(mutable) = state.and_then(|state| borrows(ty, state)) {
                let (flag, mutability) = if mutable {
                    (quote!(MW_ICALL_WRITES_STATE), quote!(mut))
                } else {
                    (quote!(MW_ICALL_READS_STATE), quote!())
                };
                if flags.replace(quote!(__abi::#flag)).is_some() {
                    return Err(syn::Error::new_spanned(input, "a function can take the state only once"));
                }
                // Lent through a local, so that the reference cannot be kept past the call.
                holds.push(quote!(let mut #held = ::core::mem::ManuallyDrop::new(&#mutability *(*__call).state.cast::<#state>());));
                lent.push(quote!(&#mutability **#held));
                continue;
            }
            let param = quote_spanned!(ty.span()=> <#ty as ::moonwire_plugin::__private::Param>);
            let index = listed.len();
            listed.push(quote!(signature.param(#name, #param::TYPE_NAME, #param::FLAGS);));
            holds.push(quote!(let mut #held = #param::hold(__args.add(#index));));
            lent.push(quote!(#param::lend(&mut #held)));
            local.push(quote!(#param::LOCAL));
        }

        let output: Type = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        let describe_results =
            quote_spanned!(output.span()=> <#output as ::moonwire_plugin::__private::Return>::describe);
        let give = quote_spanned!(output.span()=> ::moonwire_plugin::__private::Return::give);
        let (name, role) = self.place(marker)?;
        let owner = match self.owner.map(|owner| owner.unraw().to_string()) {
            Some(owner) => quote!(::core::option::Option::Some(#owner)),
            None => quote!(::core::option::Option::None),
        };
        let (callee, flags) = (&self.callee, flags.unwrap_or(quote!(0)));
        let (doc, cfg) = (attributes::doc(self.attributes), attributes::named(self.attributes, "cfg"));
        Ok(quote! {
            #cfg
            {
                use ::moonwire_plugin::{__private as __sdk, abi as __abi};
                unsafe extern "C" fn __thunk(
                    __call: *const __abi::mw_call,
                    __args: *const __abi::mw_slot,
                    __results: *mut __abi::mw_slot,
                ) -> __abi::mw_status {
                    unsafe {
                        __sdk::guard(__call, move || {
                            #(#holds)*
                            let mut __reply = __sdk::Reply::new(__call, __results, false #(|| #local)*);
                            let __status = #give(#callee(#(#lent),*), &mut __reply);
                            __status
                        })
                    }
                }
                let mut signature = __sdk::Signature::default();
                #(#listed)*
                #describe_results(&mut signature);
                description.icall(__sdk::Icall {
                    name: #name,
                    owner: #owner,
                    role: __abi::#role,
                    flags: #flags,
                    signature,
                    thunk: ::core::option::Option::Some(__thunk),
                    data: 0,
                    doc: #doc,
                });
            }
        })
    }

    fn check(&self) -> syn::Result<()> {
        let signature = self.signature;
        let generic = signature.generics.type_params().count() + signature.generics.const_params().count() > 0;
        let mut types = signature.inputs.iter().map(|input| name_and_type(input).1);
        if let Some(kept) = types
            .find(|ty| matches!(ty, Type::Reference(it) if it.lifetime.as_ref().is_some_and(|it| it.ident == "static")))
        {
            return Err(syn::Error::new_spanned(kept, "an argument lives only for the call: take a copy to keep it"));
        }
        let refused =
            [(signature.unsafety.is_some(), "unsafe"), (signature.asyncness.is_some(), "async"), (generic, "generic")];
        match refused.iter().find(|(applies, _)| *applies) {
            Some((_, what)) => Err(syn::Error::new(
                signature.ident.span(),
                format!("Lua cannot call a function that is {what}: make it `pub(crate)` to keep it from Lua"),
            )),
            None => Ok(()),
        }
    }
}

fn name_and_type(input: &FnArg) -> (String, &Type) {
    match input {
        FnArg::Receiver(receiver) => ("self".to_owned(), &receiver.ty),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(pattern) => (pattern.ident.unraw().to_string(), &typed.ty),
            _ => ("_".to_owned(), &typed.ty),
        },
    }
}

/// If `ty` is a reference to `target`, whether it is mutable.
fn borrows(ty: &Type, target: &Ident) -> Option<bool> {
    let Type::Reference(reference) = ty else { return None };
    let Type::Path(path) = &*reference.elem else { return None };
    (path.path.segments.last()?.ident == *target).then_some(reference.mutability.is_some())
}

/// Makes a signature's types nameable outside the function: no `Self`, and none of its lifetimes.
struct Detach<'a> {
    owner: Option<&'a Ident>,
}

impl VisitMut for Detach<'_> {
    fn visit_ident_mut(&mut self, ident: &mut Ident) {
        if let Some(owner) = self.owner.filter(|_| ident == "Self") {
            *ident = owner.clone();
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
        visit_mut::visit_lifetime_mut(self, lifetime);
    }
}

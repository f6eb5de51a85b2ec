//! Writes the thunk and the descriptor of one exported function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, FnArg, Lifetime, Pat, ReturnType, Signature, Type, parse_quote};

use crate::attributes::{self, Markers};

const MARKERS: [&str; 10] = [
    "name = \"..\"",
    "operator = \"..\"",
    "get",
    "set",
    "thread_safe",
    "migrate = \"..\"",
    "load",
    "before_reload",
    "after_reload",
    "unload",
];

const OPERATORS: [&str; 24] = [
    "add", "sub", "mul", "div", "mod", "pow", "idiv", "unm", "band", "bor", "bxor", "shl", "shr", "bnot", "concat",
    "eq", "lt", "le", "len", "tostring", "call", "index", "newindex", "pairs",
];

/// Who calls a function, and how.
pub enum Role {
    Named(String),
    ImpliedConstructor,
    Getter,
    Setter,
    /// Lua's name for it, without the underscores.
    Operator(String),
    Hook(String),
    /// The field that it gives a value.
    Migrate(String),
}

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Namespace(&'a str),
    Class(&'a Type),
}

/// A function that Lua can call.
pub struct Export<'a> {
    pub signature: &'a Signature,
    pub attributes: &'a [Attribute],
    pub owner: Owner<'a>,
    /// The expression that the thunk calls.
    pub callee: TokenStream,
}

/// A thunk called `__thunk`, whose `body` can use `__call`, `__args` and `__results`.
pub fn thunk(body: TokenStream) -> TokenStream {
    quote! {
        unsafe extern "C" fn __thunk(
            __call: *const __abi::mw_call,
            __args: *const __abi::mw_slot,
            __results: *mut __abi::mw_slot,
        ) -> __abi::mw_status {
            unsafe { __sdk::guard(__call, move || { #body }) }
        }
    }
}

impl Export<'_> {
    /// What its markers say: its role, and whether it is thread-safe.
    pub fn role(&self) -> syn::Result<(Role, bool)> {
        let markers = Markers::of(self.attributes, "a function", &MARKERS)?;
        let role = match markers.sole("thread_safe")? {
            None => Role::Named(self.signature.ident.unraw().to_string()),
            Some((marker, Some(name))) if marker == "name" => Role::Named(name.to_owned()),
            Some((marker, Some(field))) if marker == "migrate" => Role::Migrate(field.to_owned()),
            Some((_, Some(name))) if OPERATORS.contains(&name) => Role::Operator(name.to_owned()),
            Some((marker, Some(_))) => {
                return Err(syn::Error::new(marker.span(), format!("the operators are {}", OPERATORS.join(", "))));
            }
            Some((marker, None)) if marker == "get" => Role::Getter,
            Some((marker, None)) if marker == "set" => Role::Setter,
            Some((hook, None)) => Role::Hook(hook.to_string()),
        };
        Ok((role, markers.has("thread_safe")))
    }

    /// A statement that lists the function in `description`.
    pub fn describe(&self) -> syn::Result<TokenStream> {
        self.role().and_then(|(role, is_thread_safe)| self.describe_as(role, is_thread_safe))
    }

    /// Its name and its role in the descriptor.
    fn place(&self, role: Role) -> syn::Result<(String, TokenStream)> {
        let (own, has_class) = (self.signature.ident.unraw().to_string(), matches!(self.owner, Owner::Class(_)));
        let first = self.signature.inputs.first().map(|first| name_and_type(first).0);
        let is_method = has_class && matches!(first.as_deref(), Some("self" | "this"));
        let without = |prefix| own.strip_prefix(prefix).unwrap_or(&own).to_owned();
        Ok(match role {
            Role::Getter if is_method => (without("get_"), quote!(MW_ROLE_GETTER)),
            Role::Setter if is_method => (without("set_"), quote!(MW_ROLE_SETTER)),
            Role::Getter => (without("get_"), quote!(MW_ROLE_STATIC_GETTER)),
            Role::Setter => (without("set_"), quote!(MW_ROLE_STATIC_SETTER)),
            Role::Operator(name) if has_class => (format!("__{name}"), quote!(MW_ROLE_OPERATOR)),
            Role::Operator(_) | Role::Migrate(_) => {
                return Err(syn::Error::new(self.signature.ident.span(), "write this in the `impl` of its type"));
            }
            Role::Hook(name) => (name, quote!(MW_ROLE_HOOK)),
            Role::Named(name) if is_method => (name, quote!(MW_ROLE_METHOD)),
            Role::Named(name) if !has_class || name != "new" => (name, quote!(MW_ROLE_FUNCTION)),
            Role::Named(_) | Role::ImpliedConstructor => ("new".to_owned(), quote!(MW_ROLE_CONSTRUCTOR)),
        })
    }

    /// Its signature, with types that can be named outside it.
    pub fn detached(&self) -> syn::Result<Signature> {
        self.check()?;
        let mut signature = self.signature.clone();
        Detach(self.owner).visit_signature_mut(&mut signature);
        Ok(signature)
    }

    pub fn describe_as(&self, role: Role, is_thread_safe: bool) -> syn::Result<TokenStream> {
        let signature = self.detached()?;
        let (names, types): (Vec<_>, Vec<_>) = signature.inputs.iter().map(name_and_type).unzip();
        let params: Vec<_> = types.iter().map(|ty| quote_spanned!(ty.span()=> <#ty as __sdk::Param>)).collect();
        let held: Vec<_> =
            (0..params.len()).map(|index| format_ident!("held{index}", span = Span::mixed_site())).collect();
        let output: Type = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        };
        let returned = quote_spanned!(output.span()=> <#output as __sdk::Return>);
        let (give, callee) = (quote_spanned!(output.span()=> __sdk::Return::give), &self.callee);
        let thunk = thunk(quote! {
            let (__source, mut __slot) = (__sdk::Source { call: __call, gives_references: false }, __args);
            #(let mut #held = #params::hold(__source, __slot); __slot = __slot.add(#params::SLOTS);)*
            let mut __reply = __sdk::Reply::new(__call, __results, false #(|| #params::LOCAL)*);
            let mut __status = #give(#callee(#(#params::lend(&mut #held)),*), &mut __reply);
            #(if #params::IS_OUT && __status == __abi::MW_OK { __status = #params::give_back(#held, &mut __reply); })*
            __status
        });
        let refuse = |fault: TokenStream, advice: &str| quote_spanned!(signature.ident.span()=> const _: () = ::core::assert!(!(#fault), #advice););
        let mut checks =
            refuse(quote!(0 #(+ #params::STATE.is_some() as usize)* > 1), "a function can take the state only once");
        checks.extend(refuse(
            quote!(#returned::WAITS && (false #(|| #params::IS_OUT)*)),
            "a call that waits has no `ref` or `out` parameter",
        ));
        if is_thread_safe {
            let writes = quote!(false #(|| ::core::matches!(#params::STATE, Some((_, __abi::MW_ICALL_WRITES_STATE))))*);
            checks.extend(refuse(
                writes,
                "a thread-safe function takes `&` of the state, whose fields can be atomics or mutexes",
            ));
            checks.extend(quote!(
                fn any_thread_may_use<T: Send>() {}
            ));
            checks.extend(types.iter().map(|ty| quote_spanned!(ty.span()=> any_thread_may_use::<#ty>();)));
        }
        let is_implied = matches!(role, Role::ImpliedConstructor);
        let owner = match (self.owner, &role) {
            (_, Role::Hook(_)) => quote!(::std::string::String::new()),
            (Owner::Namespace(name), _) => quote!(#name.into()),
            (Owner::Class(ty), _) => quote_spanned!(ty.span()=> <#ty as __sdk::Class>::NAMED.0(description)),
        };
        let (name, role) = self.place(role)?;
        let (doc, cfg) = (attributes::doc(self.attributes), attributes::named(self.attributes, "cfg"));
        Ok(quote! {
            #cfg
            {
                #thunk
                #checks
                let mut icall = __sdk::Icall {
                    name: #name, owner: #owner, role: __abi::#role, is_implied: #is_implied, thunk: Some(__thunk), doc: #doc,
                    flags: if #is_thread_safe { __abi::MW_ICALL_THREAD_SAFE } else { 0 },
                    ..::core::default::Default::default()
                };
                icall.give::<#output>(description);
                #(icall.take::<#types>(description, #names);)*
                description.icall(icall);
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
        let advice = match () {
            () if signature.asyncness.is_some() => "async: return a `Pending`, or make",
            () if signature.unsafety.is_some() => "unsafe: make",
            () if generic => "generic: make",
            () => return Ok(()),
        };
        let message = format!("Lua cannot call a function that is {advice} it `pub(crate)` to keep it from Lua");
        Err(syn::Error::new(signature.ident.span(), message))
    }
}

pub fn name_and_type(input: &FnArg) -> (String, &Type) {
    match input {
        FnArg::Receiver(receiver) => ("self".to_owned(), &receiver.ty),
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(pattern) => (pattern.ident.unraw().to_string(), &typed.ty),
            _ => ("_".to_owned(), &typed.ty),
        },
    }
}

/// Makes a signature's types nameable outside the function: no `Self`, and none of its lifetimes.
struct Detach<'a>(Owner<'a>);

impl VisitMut for Detach<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match (&*ty, self.0) {
            (Type::Path(path), Owner::Class(owner)) if path.path.is_ident("Self") => *ty = owner.clone(),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }
}

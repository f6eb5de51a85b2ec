//! Writes the `Layout` of a struct or enum, and the description of a record.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Data, DataEnum, DeriveInput, Field, Fields, GenericArgument, Member, Type, parse_quote};

use crate::attributes::{self, Markers};
use crate::types::{Declared, Kind};

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// An expression that lists `ty` as being of `kind`, with the `more` members of a `TypeInfo`.
fn define(ty: &Declared, kind: Kind, more: TokenStream, fields: &[TokenStream]) -> TokenStream {
    let (Declared { item, name, home, .. }, named) = (ty, ty.named());
    let (ident, doc, (_, arguments, _)) = (&item.ident, attributes::doc(&item.attrs), item.generics.split_for_impl());
    let exported = quote!(home: #home, id: Some(#named.id()),);
    let (abi_kind, exported) = match kind {
        Kind::Value => (quote!(MW_KIND_VALUE), exported),
        Kind::Object => (quote!(MW_KIND_OBJECT), exported),
        Kind::Enum => (quote!(MW_KIND_ENUM), exported),
        Kind::Record => (quote!(MW_KIND_RECORD), exported),
        Kind::State | Kind::Internal => (quote!(MW_KIND_INTERNAL), quote!()),
    };
    let is_authored = kind != Kind::Record;
    quote!({
        use ::moonwire_plugin::__private::{self as __sdk, HasDefault as _, Known as _, NoDefault as _, Unknown as _};
        let known = __sdk::TypeInfo::of::<#ident #arguments>(#name, ::moonwire_plugin::abi::#abi_kind);
        let info = __sdk::TypeInfo { #exported #more doc: #doc, is_authored: #is_authored, ..known };
        description.define::<#ident #arguments>(info, |description| ::std::vec![#(#fields),*])
    })
}

pub fn implement(ty: &Declared) -> syn::Result<TokenStream> {
    let (item, cfg) = (&ty.item, ty.cfg());
    if item.generics.lifetimes().next().is_some() || (ty.kind != Kind::Internal && !item.generics.params.is_empty()) {
        return Err(syn::Error::new_spanned(
            &item.generics,
            "a type with these parameters cannot be described to the host",
        ));
    }
    let mut generics = item.generics.clone();
    generics.type_params_mut().for_each(|param| param.bounds.push(parse_quote!(::moonwire_plugin::Layout)));
    let ((parameters, arguments, bounds), ident) = (generics.split_for_impl(), &item.ident);
    let (describe, keep_field, composite) = match &item.data {
        Data::Struct(data) => {
            let kind = if ty.kind == Kind::Record { Kind::Internal } else { ty.kind };
            let fields = data
                .fields
                .iter()
                .zip(data.fields.members())
                .zip(1..)
                .map(|((field, member), rank)| struct_field(ty, field, &member, rank));
            (define(ty, kind, quote!(), &fields.collect::<syn::Result<Vec<_>>>()?), keep_field(&data.fields), None)
        }
        Data::Enum(data) => {
            let (layout, composite) = (enum_layout(item, data), composite(data));
            let more = quote!(layout: #layout, composite: __sdk::composite::<Self>(),);
            let composite = quote!(#cfg unsafe impl #parameters ::moonwire_plugin::__private::Composite for #ident #arguments #bounds { #composite });
            (define(ty, ty.kind, more, &enum_fields(data, ty.kind)?), quote!(), Some(composite))
        }
        Data::Union(data) => return Err(syn::Error::new(data.union_token.span, "a union has no one layout")),
    };
    Ok(quote! {
        #cfg
        #[allow(unused, clippy::all)]
        unsafe impl #parameters ::moonwire_plugin::Layout for #ident #arguments #bounds {
            fn describe(description: &mut ::moonwire_plugin::__private::Description) -> ::std::string::String #describe
            #keep_field
        }
        #composite
    })
}

/// A function that lists a struct as the table that it crosses as.
pub fn record(ty: &Declared) -> TokenStream {
    let entry = |(field, member): (&Field, Member)| {
        let (ty, name) = (&field.ty, member_name(&member));
        let (doc, cfg) = (attributes::doc(&field.attrs), attributes::named(&field.attrs, "cfg"));
        let form = quote_spanned!(ty.span()=> <#ty as __sdk::Param>::FORM);
        quote!(#cfg __sdk::FieldInfo::entry(description, #name, #form, #doc))
    };
    let fields: Vec<_> = ty.fields().iter().zip(ty.fields().members()).map(entry).collect();
    let define = define(ty, Kind::Record, quote!(), &fields);
    quote!(|description| { #[allow(unused)] #define })
}

fn struct_field(owner: &Declared, field: &Field, member: &Member, rank: i64) -> syn::Result<TokenStream> {
    let markers = Markers::of(&field.attrs, "a field", &["base", "version = \"..\""])?;
    let (ty, name, offset) = (&field.ty, member_name(member), quote!(::core::mem::offset_of!(Self, #member)));
    let info = if markers.has("base") {
        if owner.kind != Kind::Object {
            return Err(syn::Error::new_spanned(field, "only an object can have a base"));
        }
        let base = quote_spanned!(ty.span()=> __sdk::FieldInfo::base::<#ty>);
        quote!(#base(description, #name, #offset))
    } else if owner.kind.is_class() && attributes::is_public(&field.vis) {
        let (expose, named) = (quote_spanned!(ty.span()=> <#ty as __sdk::Field>::expose), owner.named());
        let doc = attributes::doc(&field.attrs);
        quote!(#expose(description, &#named, #name, #offset, #doc))
    } else {
        private(field, &name, offset)?
    };
    // A derived default is that of each field, and to make it whole could have effects.
    let of_owner = match attributes::lists(&owner.item.attrs, "derive", "Default") {
        true => quote!(None),
        false => quote!((&__sdk::Probe::<Self>::NEW).init_field()),
    };
    let cfg = attributes::named(&field.attrs, "cfg");
    Ok(quote!(#cfg __sdk::FieldInfo { value: #rank, init: #of_owner.or((&__sdk::Probe::<#ty>::NEW).init()), ..#info }))
}

fn private(field: &Field, name: &str, offset: TokenStream) -> syn::Result<TokenStream> {
    let (ty, mut arguments) = (&field.ty, Arguments(Vec::new()));
    arguments.visit_type(ty);
    let (arguments, markers) = (arguments.0, Markers::of(&field.attrs, "a field", &["version = \"..\""])?);
    let type_name = match markers.text("version") {
        Some(version) => quote!(__sdk::versioned::<#ty>(description, #version)),
        None => quote!({
            #((&__sdk::Probe::<#arguments>::NEW).mention(description);)*
            (&__sdk::Probe::<#ty>::NEW).describe(description)
        }),
    };
    Ok(quote!(__sdk::FieldInfo::private(#name, #type_name, #offset)))
}

/// The named types inside a type. If that is opaque, its proof needs their layouts.
struct Arguments<'a>(Vec<&'a Type>);

impl<'a> Visit<'a> for Arguments<'a> {
    fn visit_generic_argument(&mut self, argument: &'a GenericArgument) {
        // A constant looks like a type, but for its case.
        let is_constant = |ty: &Type| {
            !quote!(#ty).to_string().rsplit("::").next().is_some_and(|last| last.contains(char::is_lowercase))
        };
        match argument {
            GenericArgument::Type(ty) if is_constant(ty) => {}
            GenericArgument::Type(ty) => {
                self.0.push(ty);
                self.visit_type(ty);
            }
            _ => {}
        }
    }

    fn visit_type(&mut self, ty: &'a Type) {
        match ty {
            Type::TraitObject(_) | Type::BareFn(_) => {}
            Type::Array(array) => self.0.push(&array.elem),
            _ => visit::visit_type(self, ty),
        }
    }
}

fn keep_field(fields: &Fields) -> TokenStream {
    let (cfgs, members): (Vec<_>, Vec<_>) =
        fields.iter().map(|field| attributes::named(&field.attrs, "cfg")).zip(fields.members()).unzip();
    let (names, types) = (members.iter().map(member_name), fields.iter().map(|field| &field.ty));
    quote! {
        unsafe fn keep_field(whole: *const Self, name: &[u8], to: *mut u8) {
            #(#cfgs unsafe {
                let field = (&raw const (*whole).#members).read_unaligned();
                if name == #names.as_bytes() {
                    to.cast::<#types>().write_unaligned(field);
                }
            })*
        }
    }
}

/// Rust gives no offsets within an enum: the same variants, parts and values under the same compiler stand in for them.
fn enum_layout(item: &DeriveInput, data: &DataEnum) -> TokenStream {
    let integers = ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128"];
    let integer = integers.into_iter().find(|integer| attributes::lists(&item.attrs, "repr", integer));
    let (integer, repr) =
        (format_ident!("{}", integer.unwrap_or("isize")), attributes::named(&item.attrs, "repr").to_string());
    let words = data.variants.iter().map(|variant| {
        let (name, cfg) = (variant.ident.to_string(), attributes::named(&variant.attrs, "cfg"));
        let cfgs = variant.fields.iter().map(|field| attributes::named(&field.attrs, "cfg"));
        let parts = variant.fields.members().map(|member| member_name(&member));
        let name = quote!([#name, #(#cfgs #parts),*].join("."));
        match &variant.discriminant {
            Some((_, value)) => {
                quote!(#cfg ::std::format!("{}={}", #name, ::core::convert::identity::<#integer>(#value)))
            }
            None => quote!(#cfg ::std::format!("{}", #name)),
        }
    });
    quote!([::std::format!("{}{}", __sdk::COMPILER, #repr), #(#words),*].join(" "))
}

/// A member for each variant, and its parts.
fn enum_fields(data: &DataEnum, kind: Kind) -> syn::Result<Vec<TokenStream>> {
    let mut fields = Vec::new();
    for variant in &data.variants {
        if kind == Kind::Enum && !matches!(variant.fields, Fields::Unit) {
            let advice = "Lua sees an enum as a number, so its variants have no fields: make the enum `pub(crate)`";
            return Err(syn::Error::new_spanned(variant, advice));
        }
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        let (doc, cfg) = (attributes::doc(&variant.attrs), attributes::named(&variant.attrs, "cfg"));
        let value = if kind == Kind::Enum { quote!(Self::#ident as i64) } else { quote!(0) };
        fields.push(quote!(#cfg __sdk::FieldInfo::member(#name, #value, #doc)));
        for (field, member) in variant.fields.iter().zip(variant.fields.members()) {
            let (part, ty) = (private(field, &format!("{name}.{}", member_name(&member)), quote!(0))?, &field.ty);
            let own_cfg = attributes::named(&field.attrs, "cfg");
            fields.push(quote!(#cfg #own_cfg __sdk::FieldInfo { init: (&__sdk::Probe::<#ty>::NEW).init(), ..#part }));
        }
    }
    Ok(fields)
}

/// The functions that take an enum apart and put it together.
fn composite(data: &DataEnum) -> TokenStream {
    let (mut open, mut assemble) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        let (ident, name, cfg) =
            (&variant.ident, variant.ident.unraw().to_string(), attributes::named(&variant.attrs, "cfg"));
        let cfgs: Vec<_> = variant.fields.iter().map(|field| attributes::named(&field.attrs, "cfg")).collect();
        let members: Vec<_> = variant.fields.members().collect();
        let bound: Vec<_> = (0..members.len()).map(|index| format_ident!("part{index}")).collect();
        open.push(quote!(#cfg Self::#ident { #(#cfgs #members: ref mut #bound),* } => {
            #(#cfgs parts.push(::core::ptr::from_mut(#bound).cast_const().cast());)*
            #name
        }));
        assemble.push(quote!(#cfg if variant == #name.as_bytes() {
            unsafe { to.write(Self::#ident { #(#cfgs #members: parts.one()),* }) };
        }));
    }
    quote! {
        #[allow(unused, clippy::all)]
        fn open(&mut self, parts: &mut ::std::vec::Vec<*const u8>) -> &'static str {
            match *self { #(#open)* }
        }

        #[allow(unused, clippy::all)]
        unsafe fn assemble(to: *mut Self, variant: &[u8], parts: &mut ::moonwire_plugin::__private::Parts) {
            #(#assemble)*
        }
    }
}

//! Exports the standard operator traits of a module's types as Lua's operators.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, GenericArgument, Ident, ImplItem, Item, ItemImpl, PathArguments, Signature, Type, parse_quote};

use crate::attributes;
use crate::function::{Export, Owner, Role};
use crate::types::{Declared, Kind};

const NUMBERS: [&str; 12] = ["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32", "f64"];

/// Lua's names for what a trait provides, each with the expression to call.
fn operators(of_trait: &Ident) -> Vec<(&'static str, TokenStream)> {
    let op = |name, method: TokenStream| vec![(name, quote!(::core::ops::#of_trait::#method))];
    match of_trait.to_string().as_str() {
        "Add" => op("add", quote!(add)),
        "Sub" => op("sub", quote!(sub)),
        "Mul" => op("mul", quote!(mul)),
        "Div" => op("div", quote!(div)),
        "Rem" => op("mod", quote!(rem)),
        "Neg" => op("unm", quote!(neg)),
        "Not" => op("bnot", quote!(not)),
        "BitAnd" => op("band", quote!(bitand)),
        "BitOr" => op("bor", quote!(bitor)),
        "BitXor" => op("bxor", quote!(bitxor)),
        "Shl" => op("shl", quote!(shl)),
        "Shr" => op("shr", quote!(shr)),
        "PartialEq" => vec![("eq", quote!(::core::cmp::PartialEq::eq))],
        "PartialOrd" => vec![("lt", quote!(::core::cmp::PartialOrd::lt)), ("le", quote!(::core::cmp::PartialOrd::le))],
        "Display" => vec![("tostring", quote!(::std::string::ToString::to_string))],
        _ => Vec::new(),
    }
}

/// A number or an exported struct, as an operand or a result.
#[derive(Clone)]
struct Operand {
    ident: Ident,
    /// `None` for a number.
    kind: Option<Kind>,
    is_reference: bool,
}

impl Operand {
    fn of(ty: &Type, this: Option<&Self>, types: &[Declared]) -> Option<Self> {
        match ty {
            Type::Reference(reference) if reference.mutability.is_none() => {
                let inner = Self::of(&reference.elem, this, types)?;
                (inner.kind.is_some() && !inner.is_reference).then_some(Self { is_reference: true, ..inner })
            }
            Type::Path(path) if path.path.is_ident("Self") => this.cloned(),
            Type::Path(path) => {
                let ident = path.path.get_ident()?.clone();
                let kind =
                    types.iter().find(|ty| ty.item.ident == ident).map(|ty| ty.kind).filter(|kind| kind.is_class());
                (kind.is_some() || NUMBERS.iter().any(|number| ident == number)).then_some(Self {
                    ident,
                    kind,
                    is_reference: false,
                })
            }
            _ => None,
        }
    }

    fn ty(&self) -> Type {
        let ident = &self.ident;
        if self.is_reference { parse_quote!(&#ident) } else { parse_quote!(#ident) }
    }
}

/// The operands and the result of a trait's methods, unless Lua cannot pass them or would lose an object to them.
fn signature(block: &ItemImpl, types: &[Declared]) -> Option<(Vec<Operand>, Type)> {
    let (of_trait, left) = (block.trait_.as_ref()?.1.segments.last()?, Operand::of(&block.self_ty, None, types)?);
    let right = match &of_trait.arguments {
        PathArguments::AngleBracketed(list) => match list.args.first()? {
            GenericArgument::Type(ty) => Operand::of(ty, Some(&left), types)?,
            _ => return None,
        },
        _ => left.clone(),
    };
    let lend = |operand: Operand| {
        (operand.kind.is_some() && !operand.is_reference).then_some(Operand { is_reference: true, ..operand })
    };
    match of_trait.ident.to_string().as_str() {
        "Display" => Some((vec![lend(left)?], parse_quote!(::std::string::String))),
        "PartialEq" | "PartialOrd" => Some((vec![lend(left)?, lend(right)?], parse_quote!(bool))),
        name => {
            let output =
                block.items.iter().find_map(|item| if let ImplItem::Type(it) = item { Some(&it.ty) } else { None })?;
            let output = Operand::of(output, Some(&left), types).filter(|output| !output.is_reference)?;
            let operands = if matches!(name, "Neg" | "Not") { vec![left] } else { vec![left, right] };
            let is_lost = |operand: &Operand| operand.kind == Some(Kind::Object) && !operand.is_reference;
            (!operands.iter().any(is_lost)).then(|| (operands, output.ty()))
        }
    }
}

/// Statements that list the operators of the exported types. Of `a + b` and `&a + &b`, the first is taken.
/// `own` are those among `items`, and `types` all that those can name.
pub fn describe(items: &[Item], own: &[Declared], types: &[Declared]) -> syn::Result<TokenStream> {
    let mut blocks: Vec<ItemImpl> =
        items.iter().filter_map(|item| if let Item::Impl(block) = item { Some(block.clone()) } else { None }).collect();
    for Declared { item: DeriveInput { attrs, ident, .. }, .. } in own {
        let cfg = attributes::named(attrs, "cfg");
        let derived = ["PartialEq", "PartialOrd"].into_iter().filter(|name| attributes::lists(attrs, "derive", name));
        blocks.extend(
            derived.map(|name| Ident::new(name, ident.span())).map(|name| parse_quote!(#cfg impl #name for #ident {})),
        );
    }
    let (mut listed, mut seen) = (TokenStream::new(), HashSet::new());
    for block in &blocks {
        let Some(((operands, output), (_, path, _))) = signature(block, types).zip(block.trait_.as_ref()) else {
            continue;
        };
        let Some(owner) = operands.iter().find(|operand| operand.kind.is_some()) else { continue };
        let cfg = attributes::named(&block.attrs, "cfg");
        for (name, callee) in path.segments.last().map(|last| operators(&last.ident)).unwrap_or_default() {
            if seen.insert((name, cfg.to_string(), operands.iter().map(|it| it.ident.clone()).collect::<Vec<_>>())) {
                let signature: Signature = match &operands.iter().map(Operand::ty).collect::<Vec<_>>()[..] {
                    [left, right] => parse_quote!(fn operator(left: #left, right: #right) -> #output),
                    operand => parse_quote!(fn operator(operand: #(#operand)*) -> #output),
                };
                let class = &owner.ident;
                let export = Export {
                    signature: &signature,
                    attributes: &block.attrs,
                    owner: Owner::Class(&parse_quote!(#class)),
                    callee,
                };
                listed.extend(export.describe_as(Role::Operator(name.to_owned()), false)?);
            }
        }
    }
    Ok(listed)
}

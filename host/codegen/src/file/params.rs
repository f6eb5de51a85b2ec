//! Parameters and results: `[ref|out|consumed] [name:] [new] type[[]][*|&][?] [as marshalling] [= default]`.

use moonwire_plugin::abi::*;

use super::syntax::Text;
use super::{Reader, Result, fault, rule};
use crate::model::*;

const MARSHALS: [(&str, Marshal); 6] = [
    ("default", Marshal::Default),
    ("integer", Marshal::Integer),
    ("number", Marshal::Number),
    ("cstring", Marshal::CString),
    ("userdata", Marshal::UserData),
    ("lightuserdata", Marshal::LightUserData),
];

/// Where a parameter or a result stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Param,
    Result,
    SiteParam,
    SiteResult,
}

fn split<'a>(text: &'a str, separator: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(separator).map_or((text.trim(), None), |(before, after)| (before.trim(), Some(after.trim())))
}

impl Reader {
    pub(super) fn form(&self, name: &str, at: &Text) -> Result<Form> {
        if let Some(basic) = Basic::named(name) {
            return Ok(Form { ty: TypeRef::Basic(basic), flags: 0 });
        }
        let index = self.types.get(name).filter(|index| self.interface.types[**index].kind != TypeKind::Namespace);
        let index = *index.ok_or_else(|| {
            let basics = Basic::ALL.map(Basic::name).join(", ");
            fault(at, format!("unknown type `{}`; declare it, or use one of {basics}", name.escape_debug()))
        })?;
        let flags = if self.interface.types[index].is_flags { MW_PARAM_COMBINED } else { 0 };
        Ok(Form { ty: TypeRef::Named(index), flags })
    }

    pub(super) fn param(&self, at: &Text, position: Position) -> Result<Param> {
        let (rest, default) = split(at.get_ref(), "=");
        let (head, rest) = match split(rest, ":") {
            (head, Some(rest)) => (head, rest),
            (rest, None) => ("", rest),
        };
        let (rest, marshal) = split(rest, " as ");
        let (mode, name) = head.rsplit_once(' ').map_or(("", head), |(mode, name)| (mode.trim(), name));
        let is_result = matches!(position, Position::Result | Position::SiteResult);
        rule(is_result || !name.is_empty(), at, "a parameter is written `name: type`")?;
        rule(name.len() <= super::MAX_NAME && !name.contains('\0'), at, "a name has at most 255 bytes and no NUL")?;
        let (is_new, mut rest) = rest.strip_prefix("new ").map_or((false, rest), |rest| (true, rest.trim()));
        let [is_optional, is_pointer, is_reference, is_list] =
            ["?", "*", "&", "[]"].map(|ending| rest.strip_suffix(ending).map(|it| rest = it.trim_end()).is_some());
        let mut param = Param { is_new, ..Param::new(name, self.form(rest, at)?) };
        param.form.flags |= if is_optional || default.is_some() { MW_PARAM_OPTIONAL } else { 0 };
        param.form.flags |= if is_list { MW_PARAM_ARRAY } else { 0 };
        param.passing = match (is_pointer, is_reference) {
            (true, _) => Passing::Pointer,
            (_, true) => Passing::Reference,
            _ => Passing::Plain,
        };
        let shape = self.interface.shape(param.form);
        rule(shape != Shape::Other, at, "a list holds numbers, bools, pointers or structs")?;
        rule(mode.is_empty() || position == Position::Param, at, "only a function's parameter takes a mode")?;
        apply_mode(&mut param, mode, shape, at)?;
        if let Some(marshal) = marshal {
            param.marshal = marshalling(marshal, shape, position, at)?;
        }
        if let Some(default) = default {
            let is_plain = position == Position::Param && mode.is_empty() && param.passing == Passing::Plain;
            rule(is_plain, at, "only a function's parameter that is passed as it is can have a default")?;
            param.default = self.literal(default, shape);
            rule(param.default.is_some(), at, "a default is a number, a bool, a member or quoted text of that type")?;
        }
        self.check_passing(&param, shape, position, at)?;
        self.check_ownership(&param, shape, position, at)?;
        Ok(param)
    }

    fn literal(&self, text: &str, shape: Shape) -> Option<Literal> {
        match shape {
            Shape::Scalar(Basic::Bool) => text.parse::<bool>().ok().map(|it| Literal::Integer(it.into())),
            Shape::Scalar(basic) if basic.is_float() => {
                let greatest = if basic == Basic::F32 { f32::MAX.into() } else { f64::MAX };
                text.parse().ok().filter(|number: &f64| number.abs() <= greatest).map(Literal::Number)
            }
            Shape::Scalar(basic) => {
                let (least, greatest) = basic.range()?;
                text.parse().ok().filter(|number| (least..=greatest).contains(number)).map(Literal::Integer)
            }
            Shape::Enum(index) => self.numbers.get(&(index, text.to_owned())).copied().map(Literal::Integer),
            Shape::Text => (['\'', '"'].iter())
                .find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote))
                .filter(|text| text.len() <= super::MAX_NAME && !text.contains('\0'))
                .map(|text| Literal::Text(text.to_owned())),
            _ => None,
        }
    }

    fn check_passing(&self, param: &Param, shape: Shape, position: Position, at: &Text) -> Result {
        let is_plain = matches!(shape, Shape::Scalar(_) | Shape::Enum(_) | Shape::Value(_) | Shape::Object(_));
        match param.passing {
            Passing::Plain => Ok(()),
            _ if matches!(position, Position::SiteParam | Position::SiteResult) => {
                rule(false, at, "a site's types have no `*` or `&`")
            }
            Passing::Pointer => rule(is_plain, at, "only a number, an enum, a struct or a class takes a `*`"),
            Passing::Reference => {
                rule(self.interface.is_cpp, at, "`&` needs `language = \"c++\"`")?;
                rule(!param.is_optional(), at, "a reference cannot be nil")?;
                let is_string = shape == Shape::Text || shape == Shape::Bytes;
                rule(is_plain || is_string, at, "a list or a Lua value takes no `&`")
            }
        }
    }

    fn check_ownership(&self, param: &Param, shape: Shape, position: Position, at: &Text) -> Result {
        let is_for_lua = matches!(position, Position::Result | Position::SiteParam) || param.is_returned();
        let keeper = match shape {
            Shape::Object(class) if is_for_lua && param.marshal != Marshal::LightUserData => {
                self.interface.keeper(class).map(|keeper| &self.interface.types[keeper])
            }
            _ => None,
        };
        rule(!param.is_new || keeper.is_some(), at, "`new` is for an object that Lua gets, of a class with `release`")?;
        rule(
            param.is_new || keeper.is_none_or(|keeper| keeper.retain.is_some()),
            at,
            "Lua would release this object; write `new` before the type if it is Lua's, or give the class a `retain`",
        )
    }
}

fn apply_mode(param: &mut Param, mode: &str, shape: Shape, at: &Text) -> Result {
    match (mode, shape) {
        ("", _) => return Ok(()),
        ("ref", Shape::Value(_) | Shape::List) => {
            (param.direction, param.form.flags) = (Direction::Ref, param.form.flags | MW_PARAM_MUTABLE);
            return Ok(());
        }
        ("consumed", Shape::Object(_)) => {
            param.form.flags |= MW_PARAM_CONSUMED;
            return Ok(());
        }
        ("ref", Shape::Scalar(_) | Shape::Enum(_)) => param.direction = Direction::Ref,
        ("out", Shape::Scalar(_) | Shape::Enum(_) | Shape::Value(_) | Shape::Object(_) | Shape::Text) => {
            param.direction = Direction::Out;
        }
        ("ref" | "out" | "consumed", _) => return rule(false, at, &format!("this type cannot be `{mode}`")),
        _ => return rule(false, at, "before the name comes `ref`, `out`, `consumed` or nothing"),
    }
    let may_be_null = matches!(shape, Shape::Object(_) | Shape::Text);
    rule(may_be_null || !param.is_optional(), at, &format!("with `{mode}` this type cannot be optional"))
}

fn marshalling(name: &str, shape: Shape, position: Position, at: &Text) -> Result<Marshal> {
    rule(matches!(position, Position::SiteParam | Position::SiteResult), at, "`as` is for sites")?;
    let (_, marshal) = MARSHALS.into_iter().find(|(known, _)| *known == name).ok_or_else(|| {
        fault(at, format!("unknown marshalling `{name}`; use one of {}", MARSHALS.map(|it| it.0).join(", ")))
    })?;
    let fits = match (marshal, shape) {
        (Marshal::Default, _)
        | (Marshal::Integer, Shape::Scalar(_) | Shape::Enum(_))
        | (Marshal::Number, Shape::Enum(_))
        | (Marshal::CString, Shape::Text | Shape::Bytes)
        | (Marshal::UserData, Shape::Value(_) | Shape::Object(_))
        | (Marshal::LightUserData, Shape::Object(_) | Shape::Scalar(Basic::Pointer)) => true,
        (Marshal::Number, Shape::Scalar(basic)) => basic.is_float() || basic.range().is_some(),
        (Marshal::LightUserData, Shape::Scalar(basic)) => basic.range().is_some(),
        _ => false,
    };
    rule(fits, at, &format!("this type cannot be marshalled as {name}")).map(|()| marshal)
}

//! Reads an interface file, and refuses what the host or a compiler would refuse later.

mod functions;
mod params;
mod syntax;
mod types;

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::Path;

use self::syntax::{Document, Language, Text};
use crate::Error;
use crate::model::*;
use crate::names::is_word;

const MAX_FILE_SIZE: u64 = 16 << 20;
const MAX_NAME: usize = 255;
/// The most types, fields and functions in all.
const MAX_NAMES: usize = 1_000_000;

/// A message, and the byte of the file that it is about.
struct Fault(usize, String);

type Result<T = ()> = std::result::Result<T, Fault>;

fn fault(at: &Text, message: impl Into<String>) -> Fault {
    Fault(at.span().start, message.into())
}

fn rule(holds: bool, at: &Text, message: &str) -> Result {
    if holds { Ok(()) } else { Err(fault(at, format!("`{}`: {message}", at.get_ref().escape_debug()))) }
}

pub fn read(path: &Path) -> std::result::Result<Interface, Error> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes));
    if file.map_err(|cause| Error::new(path, cause))? as u64 > MAX_FILE_SIZE {
        return Err(Error::new(path, "an interface file has at most 16 MB"));
    }
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
    let text =
        str::from_utf8(bytes).map_err(|it| Error::after(path, &bytes[..it.valid_up_to()], "save the file as UTF-8"))?;
    let text = text.replace("\r\n", "\n");
    parse(&text).map_err(|Fault(at, message)| Error::after(path, &text.as_bytes()[..at.min(text.len())], message))
}

fn parse(text: &str) -> Result<Interface> {
    let document: Document =
        toml::from_str(text).map_err(|it| Fault(it.span().map_or(0, |span| span.start), it.message().to_owned()))?;
    let interface = Interface {
        name: name(&document.module)?.to_owned(),
        doc: document.doc.clone(),
        is_cpp: document.language == Language::Cpp,
        includes: document.include.iter().map(include).collect::<Result<_>>()?,
        ..Interface::default()
    };
    let mut reader = Reader { interface, ..Reader::default() };
    reader.types(&document)?;
    reader.functions(&document)?;
    reader.sites(&document.site)?;
    Ok(reader.interface)
}

fn include(header: &Text) -> Result<String> {
    let text = header.get_ref();
    let system = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    let path = system.unwrap_or(text);
    let is_path = !path.is_empty() && !path.contains(|it: char| it.is_control() || "\"<>\\?*".contains(it));
    rule(is_path, header, "a header is a path with forward slashes, such as `engine/world.h` or `<math.h>`")?;
    Ok(if system.is_some() { text.clone() } else { format!("\"{text}\"") })
}

/// A name for Lua, in which dots separate namespaces.
fn name(name: &Text) -> Result<&str> {
    let text = name.get_ref();
    if text.len() > MAX_NAME {
        return Err(fault(name, format!("a name has at most {MAX_NAME} bytes")));
    }
    rule(!text.contains('\0') && !text.split('.').any(str::is_empty), name, "a name has no NUL and no empty part")?;
    Ok(text)
}

/// A name within a type.
fn member_name(member: &Text) -> Result<&str> {
    rule(!member.get_ref().contains('.'), member, "a member's name has no dot").and_then(|()| name(member))
}

#[derive(Default)]
struct Reader {
    interface: Interface,
    types: HashMap<String, usize>,
    /// The members of enums.
    numbers: HashMap<(usize, String), i64>,
    /// The names in each owner, with the role of those that can be overloaded.
    names: HashMap<(Option<usize>, String), Option<Role>>,
    signatures: HashSet<(Option<usize>, String)>,
}

impl Reader {
    fn claim(&mut self, owner: Option<usize>, name: &str, role: Option<Role>, at: &Text) -> Result {
        rule(self.names.len() < MAX_NAMES, at, "a module has at most a million names")?;
        let earlier = self.names.insert((owner, name.to_owned()), role);
        rule(earlier.is_none_or(|it| it.is_some() && it == role), at, "the name is already taken")
    }

    /// The engine's name for something, if there is one.
    fn given(&self, given: &Option<Text>, key: &str) -> Result<Option<String>> {
        given.as_ref().map(|at| self.native(given, at, key)).transpose()
    }

    /// The engine's name for something: `given`, or else the last part of the name that Lua has for it.
    /// It becomes code, so it may only be words with `::`, `.`, an index or a template's argument between them.
    fn native(&self, given: &Option<Text>, lua_name: &Text, key: &str) -> Result<String> {
        let text = given.as_ref().map_or(split_name(lua_name.get_ref()).1, |given| given.get_ref());
        let bare = ["struct ", "union ", "enum "].iter().find_map(|tag| text.strip_prefix(tag)).unwrap_or(text);
        let spaced = if self.interface.is_cpp { bare.replace("::", ".").replace(['<', '>'], ".") } else { bare.into() };
        let is_part = |part: &str| {
            part.is_empty() || part.strip_suffix(']').is_some_and(|it| it.parse::<u32>().is_ok()) || is_word(part)
        };
        let last = text.rsplit(':').next().unwrap_or(text);
        let is_name = !last.is_empty() && !bare.contains(' ') && spaced.split(['.', '[']).all(is_part);
        let advice = format!("this is not a name in the engine's language; set `{key}` to one");
        let is_free = !crate::c::is_keyword(last, self.interface.is_cpp);
        rule(is_name && is_free, given.as_ref().unwrap_or(lua_name), &advice).map(|()| text.to_owned())
    }
}

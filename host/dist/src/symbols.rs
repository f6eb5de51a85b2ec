//! Renames the C symbols of the static library, so that an engine can link a Lua or a tree-sitter of its own.
//!
//! mlua names Lua's functions itself, so it cannot be done as they are compiled, and `objcopy` rejects MSVC's archives.
//! Each new name is as long as the old, so nothing in an object file moves.

use std::collections::BTreeSet;
use std::io::Cursor;

use anyhow::{Result, bail, ensure};
use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::read::archive::{self, ArchiveFile};
use object::{BinaryFormat, Object, ObjectSymbol};

const PREFIXES: [(&str, &str); 4] = [("lua", "mwl"), ("ts_", "mwt"), ("_ts_", "_mwt"), ("tree_sitter", "mw_t_sitter")];

/// Where each global symbol's name is in `member`, and what it is to be. An import stub has none.
fn names(member: &[u8]) -> Result<Vec<(usize, String)>> {
    let Ok(file) = object::File::parse(member) else { return Ok(Vec::new()) };
    let globals = file.symbols().filter(|symbol| symbol.is_global());
    globals
        .map(|symbol| {
            let name = symbol.name()?;
            // Mach-O puts an underscore before each name, and MinGW reaches data through `.refptr.name`.
            let bare = name.strip_prefix(if file.format() == BinaryFormat::MachO { "_" } else { ".refptr." });
            let (lead, bare) = name.split_at(name.len() - bare.unwrap_or(name).len());
            let renamed =
                PREFIXES.iter().find_map(|(old, new)| Some(format!("{lead}{new}{}", bare.strip_prefix(old)?)));
            Ok((name.as_ptr().addr().wrapping_sub(member.as_ptr().addr()), renamed.unwrap_or_else(|| name.to_owned())))
        })
        .filter(|named| !matches!(named, Ok((_, name)) if String::is_empty(name)))
        .collect()
}

fn rename(member: &[u8]) -> Result<Vec<u8>> {
    let (names, mut renamed) = (names(member)?, member.to_vec());
    let changed = names.iter().filter(|(at, name)| !member[*at..].starts_with(name.as_bytes()));
    changed.for_each(|(at, name)| renamed[*at..][..name.len()].copy_from_slice(name.as_bytes()));
    // A string table may keep one name as the end of another.
    let spoiled = names.iter().filter(|(at, name)| !renamed[*at..].starts_with(name.as_bytes()));
    let spoiled: BTreeSet<_> = spoiled.map(|(_, name)| name).collect();
    ensure!(spoiled.is_empty(), "these symbols share their text with one that is renamed: {spoiled:?}");
    Ok(renamed)
}

/// The same static library, with the new names and a new index.
pub fn keep_apart(library: &[u8]) -> Result<Vec<u8>> {
    let archive = ArchiveFile::parse(library)?;
    let kind = match archive.kind() {
        archive::ArchiveKind::Gnu => ArchiveKind::Gnu,
        archive::ArchiveKind::Bsd => ArchiveKind::Darwin,
        archive::ArchiveKind::Coff => ArchiveKind::Coff,
        other => bail!("the static library is an archive of an unexpected kind, {other:?}"),
    };
    let members = archive.members().map(|member| {
        let member = member?;
        let name = String::from_utf8(member.name().to_vec())?;
        Ok(NewArchiveMember::new(rename(member.data(library)?)?, &DEFAULT_OBJECT_READER, name))
    });
    let (members, mut renamed) = (members.collect::<Result<Vec<_>>>()?, Cursor::new(Vec::new()));
    write_archive_to_stream(&mut renamed, &members, kind, false, Some(false))?;
    Ok(renamed.into_inner())
}

#[cfg(test)]
mod tests {
    use object::write::{self, StandardSection, Symbol, SymbolSection};
    use object::{Architecture, Endianness, SymbolFlags, SymbolKind, SymbolScope};

    use super::*;

    fn library(format: BinaryFormat, kind: ArchiveKind, names: &[&str]) -> Vec<u8> {
        let mut file = write::Object::new(format, Architecture::X86_64, Endianness::Little);
        let section = SymbolSection::Section(file.section_id(StandardSection::Text));
        for name in names {
            let (kind, scope, flags) = (SymbolKind::Text, SymbolScope::Dynamic, SymbolFlags::None);
            file.add_symbol(Symbol {
                name: (*name).into(),
                value: 0,
                size: 0,
                kind,
                scope,
                weak: false,
                section,
                flags,
            });
        }
        let (member, mut library) =
            (NewArchiveMember::new(file.write().unwrap(), &DEFAULT_OBJECT_READER, "a.o".into()), Cursor::default());
        write_archive_to_stream(&mut library, &[member], kind, false, Some(false)).unwrap();
        library.into_inner()
    }

    #[test]
    fn each_systems_archive_is_indexed_by_the_new_names() {
        for (format, kind, lead) in [
            (BinaryFormat::Elf, ArchiveKind::Gnu, ""),
            (BinaryFormat::Coff, ArchiveKind::Coff, ""),
            (BinaryFormat::MachO, ArchiveKind::Darwin, "_"),
        ] {
            let renamed =
                keep_apart(&library(format, kind, &["lua_gc", "luaL_newstate", "mw_create", "ts_node_type"])).unwrap();
            let index = ArchiveFile::parse(&*renamed).unwrap().symbols().unwrap().unwrap();
            let index: BTreeSet<_> = index.map(|symbol| symbol.unwrap().name().escape_ascii().to_string()).collect();
            let expected = ["mwl_gc", "mwlL_newstate", "mw_create", "mwtnode_type"];
            assert_eq!(index, expected.map(|name| format!("{lead}{name}")).into(), "{format:?}");
        }
    }

    #[test]
    fn a_name_that_would_change_with_another_is_refused() {
        let error = keep_apart(&library(BinaryFormat::Elf, ArchiveKind::Gnu, &["lua_gc", "mw_lua_gc"])).unwrap_err();
        assert!(error.to_string().contains("mw_lua_gc"), "{error}");
    }
}

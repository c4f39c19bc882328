//! The committed header is what cbindgen generates. `make header` rewrites it.

use std::{env, fs};

fn generate_header() -> String {
    let mut config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    config.header = Some(include_str!("../src/ffi/overview.h").trim_end().into());
    let inline_code = [
        include_str!("../src/ffi/macros.h"),
        include_str!("../src/ffi/inline_profile.h"),
        include_str!("../src/ffi/inline_reads.h"),
        include_str!("../src/ffi/inline_scope.h"),
    ];
    config.trailer = Some(format!(
        "#ifndef INSTRTIME_MACROS_H\n#define INSTRTIME_MACROS_H\n{}\n{}\n#endif /* INSTRTIME_MACROS_H */\n",
        generate_constants(),
        inline_code.join("\n")
    ));
    let version = format!(
        "\n#define INSTR_TIME_VERSION \"{}\"\n#define INSTR_TIME_VERSION_MAJOR {}\n\
         #define INSTR_TIME_VERSION_MINOR {}\n#define INSTR_TIME_VERSION_PATCH {}\n",
        env!("CARGO_PKG_VERSION"),
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    );
    config.after_includes = config.after_includes.map(|rest| version + &rest);
    let builder = cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/lib.rs");
    let mut header = Vec::new();
    builder.generate().unwrap().write(&mut header);
    compact_comments(&String::from_utf8(header).unwrap())
}

/// A run of its own, since cbindgen would export every `pub const` of the crate.
fn generate_constants() -> String {
    let builder = cbindgen::Builder::new()
        .with_language(cbindgen::Language::C)
        .with_no_includes()
        .with_documentation(false);
    let mut text = Vec::new();
    builder
        .with_src("src/ffi/constants.rs")
        .generate()
        .unwrap()
        .write(&mut text);
    String::from_utf8(text).unwrap().replace("\n\n", "\n")
}

/// cbindgen puts each comment delimiter on a line of its own.
fn compact_comments(header: &str) -> String {
    let (mut compacted, mut rest) = (String::new(), header);
    while let Some((before, after)) = rest.split_once("/**\n") {
        let (comment, after) = after.split_once("*/").unwrap();
        let text = comment.trim().strip_prefix("* ").unwrap();
        compacted += &format!("{before}/* {text} */");
        rest = after;
    }
    compacted + rest
}

#[test]
fn first_screen_lists_every_function() {
    let (header, overview) = (generate_header(), include_str!("../src/ffi/overview.h"));
    let declarations =
        &header[header.find("extern \"C\" {").unwrap()..header.rfind("extern \"C\"").unwrap()];
    let lines = declarations
        .lines()
        .filter(|line| !line.starts_with([' ', '/', '#']));
    let names: Vec<_> = lines
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next())
        .collect();
    assert!(names.len() > 25 && overview.lines().count() < 50);
    for name in names
        .iter()
        .copied()
        .filter(|name| !name.starts_with("instr_private_"))
    {
        // A line has one full name, and then only the suffixes of others with that prefix.
        let (prefix, suffix) = name.split_at(name.match_indices('_').nth(1).unwrap().0);
        let is_listed = |line: &str| {
            let mut words =
                line.split(|character: char| !character.is_alphanumeric() && character != '_');
            line.contains(prefix) && words.any(|word| word == name || word == suffix)
        };
        assert!(overview.lines().any(is_listed), "{name}");
    }
}

#[test]
fn committed_header_is_current() {
    let (path, generated) = ("include/instr_time.h", generate_header());
    if env::var_os("WRITE_HEADER").is_some() {
        fs::write(path, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == generated,
        "{path} is stale: run `make header`"
    );
}

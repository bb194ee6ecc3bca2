//! `oxy completions`.

use crate::Folder;
use oxyhalide_catalog::ENTRIES;

#[cfg(unix)]
#[test]
fn bash_completes_commands_options_and_pipelines() {
    let folder = Folder::new();
    folder.write("oxy.bash", folder.succeed("completions bash"));
    for (line, expected) in [
        ("oxy comp", "compile completions"),
        ("oxy run --sch", "--schedule"),
        ("oxy run res", "resize resize_to"),
        ("oxy tune res", "resize"),
        ("oxy compile mat", "matmul"),
        ("oxy run blur in.png --format we", "webp"),
        ("oxy run unsharp i", ""), // Bash then offers the files.
        ("oxy run --threads 2 ii", "iir_blur"),
        ("oxy ethash ver", "verify"),
    ] {
        let script = format!(
            r#"source oxy.bash; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _oxy_with_files oxy "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let mut bash = std::process::Command::new("bash");
        let output = bash.args(["-c", &script]).current_dir(folder.path("")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), expected, "{line}");
    }
}

#[test]
fn zsh_and_fish_are_told_every_pipeline() {
    let names = ENTRIES.iter().map(|entry| entry.name).collect::<Vec<_>>().join(" ");
    for shell in ["zsh", "fish"] {
        assert!(Folder::new().succeed(&format!("completions {shell}")).contains(&names), "{shell}");
    }
}

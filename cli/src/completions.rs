//! `oxy completions`.

use crate::{Command, Outcome};
use clap::CommandFactory;
use clap_complete::Shell;
use oxyhalide_catalog::{ENTRIES, FILTERS};
use std::io::Write;

/// The generator offers the pipelines at every place, where they hide the files.
const BASH: &str = r#"
_oxy_with_files() {
    local names= word
    _oxy "$@"
    case ${COMP_WORDS[1]} in
CASES
    esac
    [[ $names && $COMP_CWORD -gt 2 && $2 != -* && $3 != --format && $3 != --print && $3 != --emit ]] || return 0
    for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
        [[ " $names " == *" $word "* ]] && COMPREPLY=()
    done
    return 0
}
complete -F _oxy_with_files -o bashdefault -o default oxy
"#;

pub fn completions(shell: Shell, out: &mut impl Write) -> Outcome {
    let (mut fish, mut bash) = (String::new(), String::new());
    // Only the script knows the names as values: `oxy` itself has a better message for a wrong one.
    let mut command = Command::command().mut_subcommands(|subcommand| {
        if !subcommand.get_positionals().any(|argument| argument.get_id() == "name") {
            return subcommand;
        }
        let filters = FILTERS.iter().filter(|_| subcommand.get_name() == "run");
        let names = ENTRIES.iter().map(|entry| entry.name).chain(filters.map(|filter| filter.name));
        let names: Vec<_> = names.collect();
        // A saved pipeline's path may stand for a name there.
        let files = if subcommand.get_name() == "compile" { "" } else { " --no-files" };
        fish += &format!(
            "complete -c oxy -n '__fish_oxy_using_subcommand {}; and __fish_is_nth_token 2'{files} -a '{}'\n",
            subcommand.get_name(),
            names.join(" ")
        );
        bash += &format!("        {}) names='{}' ;;\n", subcommand.get_name(), names.join(" "));
        // `mut_arg` would move it behind the inputs.
        subcommand.mut_args(|argument| match argument.get_id() == "name" {
            true => argument.value_parser(names.clone()),
            false => argument,
        })
    });
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "oxy", &mut script);
    if shell == Shell::Fish {
        script.extend(fish.bytes()); // Its generator leaves out positional arguments.
    }
    if shell == Shell::Bash {
        script.extend(BASH.replace("CASES\n", &bash).bytes());
    }
    Ok(out.write_all(&script)?)
}

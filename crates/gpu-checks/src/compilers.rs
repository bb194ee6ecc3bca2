//! Shows generated kernels to compilers that we did not write.

use crate::skip_without;
use std::process::Command;

/// What the tool prints, or nothing if it is absent. Panics if it refuses the file.
fn compile(tool: &str, options: &[&str], file: &str, text: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), text).unwrap();
    let Ok(output) = Command::new(tool).args(options).arg(file).current_dir(&folder).output()
    else {
        skip_without(&format!("`{tool}`"));
        return None;
    };
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{tool} {options:?}, in {}: {said}", folder.keep().display());
    Some(said)
}

/// Panics unless Clang takes this OpenCL C without a word.
pub fn check_opencl(text: &str) {
    let options = "-x cl -cl-std=CL1.2 -fsyntax-only -Wall -Wmissing-prototypes -Werror";
    let said = compile("clang", &options.split(' ').collect::<Vec<_>>(), "kernels.cl", text);
    assert_eq!(said.unwrap_or_default(), "");
}

/// Panics unless NVIDIA's assembler takes this PTX for an old and a new card without a word.
pub fn assemble_ptx(text: &str, may_spill: bool) {
    for card in ["sm_75", "sm_90"].into_iter().filter(|_| !text.is_empty()) {
        let options = ["--gpu-name", card, "--warning-as-error", "--warn-on-spills"];
        let said = compile("ptxas", &options[..4 - usize::from(may_spill)], "kernels.ptx", text);
        assert_eq!(said.unwrap_or_default(), "");
    }
}

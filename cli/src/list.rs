//! `oxy list`.

use crate::Outcome;
use oxyhalide_catalog::{ENTRIES, FILTERS, Setting};
use std::io::Write;

pub fn list(out: &mut impl Write) -> Outcome {
    for entry in ENTRIES {
        writeln!(out, "{:17}{}", entry.name, entry.summary)?;
        let arrays: Vec<_> = entry.inputs.iter().map(ToString::to_string).collect();
        let photo = if entry.takes_photos() { "a photograph, or " } else { "" };
        writeln!(out, "    {:21}{photo}{}", "reads", arrays.join(", "))?;
        list_settings(entry.settings, out)?;
    }
    for filter in FILTERS {
        writeln!(out, "{:17}{}\n    {:21}a photograph", filter.name, filter.summary, "reads")?;
        list_settings(filter.settings, out)?;
    }
    Ok(())
}

fn list_settings(settings: &[Setting], out: &mut impl Write) -> Outcome {
    for setting in settings {
        writeln!(out, "    {:21}{} ({})", setting.example(), setting.help, setting.values())?;
    }
    Ok(())
}

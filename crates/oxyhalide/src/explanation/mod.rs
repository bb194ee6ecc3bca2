//! One page that shows what a schedule does, and says what may be slow.

mod graph;
mod loops;
mod markup;
mod page;
mod remarks;

use crate::compile::device::device_code;
use crate::compile::export_for;
use crate::compile::machine_code::{key, run_llvm, with_survey};
use crate::error::refuse;
use crate::export::Exported;
use crate::location::here;
use crate::profile::table::percent;
use crate::{FuncProfile, Pipeline, Profile, Result, Target};
use loops::HotLoop;
use oxyhalide_codegen::emit::llvm_modules;
use oxyhalide_codegen::listing::inner_loops;
use oxyhalide_codegen::llvm::Emit;
use oxyhalide_ir::FuncId;
use oxyhalide_lower::algorithm::Program;
use oxyhalide_lower::{Lowered, Survey};
use remarks::Finding;
use std::fmt;

/// What [`Pipeline::explain`] found. The wording and the page's layout may change.
#[derive(Clone, Debug)]
pub struct Explanation {
    html: String,
    remarks: Vec<Remark>,
}

/// One thing that may be slow. It prints as a line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Remark {
    /// Such as `Gather` or `Serial`. `docs/profiling.md` lists them, and a release may add more.
    pub kind: &'static str,
    /// The fraction of the time that is spent there, if there was a profile.
    pub share: Option<f64>,
    /// What was found, and a remedy.
    pub text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = self.share.map_or(String::new(), |share| format!(", {}", percent(share)));
        write!(f, "{}{share}: {}", self.kind, self.text)
    }
}

impl Explanation {
    /// A whole page, which needs no other file and has no script.
    pub fn html(&self) -> &str {
        &self.html
    }

    /// What may be slow, with a remedy for each, the most costly first.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

impl Pipeline {
    /// Shows the graph of functions, the loop nest and the assembly of the hot loops, and points
    /// out gathers, scalar code, spills and serial stages. This machine need not run `target`.
    ///
    /// A `profile` of the same pipeline and target is shown too, and decides which loops are hot.
    ///
    /// ```
    /// use oxyhalide::prelude::*;
    ///
    /// let x = Var::new("x");
    /// let (src, table) = (ImageParam::new("src", Type::U8, 1), ImageParam::new("table", Type::F32, 1));
    /// let toned = func("toned", x, table.at(cast(Type::I32, src.at(x))));
    /// toned.vectorize_by(x, 8);
    ///
    /// let explanation = Pipeline::new(&toned).explain(&"avx2".parse()?, None)?;
    /// assert!(explanation.remarks().iter().any(|remark| remark.kind == "Gather"));
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn explain(&self, target: &Target, profile: Option<&Profile>) -> Result<Explanation> {
        here(|| explain(&export_for(self, target)?, target, profile))
    }
}

/// All that is known of a pipeline's code.
struct Subject<'a> {
    program: &'a Program,
    target: &'a Target,
    profile: Option<&'a Profile>,
    survey: Survey,
    loop_nest: String,
    statements: String,
    device_code: String,
    /// The costliest first, if there is a profile.
    loops: Vec<HotLoop>,
}

impl Subject<'_> {
    fn measured(&self, func: FuncId) -> Option<&FuncProfile> {
        let funcs = &self.profile?.funcs;
        Some(&funcs[funcs.binary_search_by_key(&func, |each| each.id).ok()?])
    }
}

pub(crate) fn explain(
    exported: &Exported,
    target: &Target,
    profile: Option<&Profile>,
) -> Result<Explanation> {
    if target.is_evaluator() {
        refuse!(Target, "the evaluator ignores schedules, so there is nothing to explain";
            "explain it for a processor");
    }
    if let Some(profile) = profile
        && profile.key != key(exported, target)?
    {
        refuse!(Argument, "the profile is of another pipeline, schedule or target";
            "profile this pipeline as it is now, compiled for `{target}`");
    }
    let print = |lowered: Lowered| {
        let (device, modules) =
            (device_code(&lowered, target), llvm_modules(&lowered, target.cpu()));
        (lowered.loop_nest(), lowered.statements(), device, modules)
    };
    let ((loop_nest, statements, device, modules), survey) =
        with_survey(exported, target, None, print)?;
    let assembly = run_llvm(modules, target.cpu(), Emit::AnnotatedAssembly)?;
    let listings = assembly.iter().flat_map(|text| inner_loops(&String::from_utf8_lossy(text)));
    let loops = loops::choose(&survey, listings.collect(), profile);
    let (program, device_code) = (&exported.program, device?.text);
    let subject =
        Subject { program, target, profile, survey, loop_nest, statements, device_code, loops };
    let remarks = remarks::all(&subject);
    let html = page::write(&subject, &remarks);
    let plain =
        |Finding { kind, share, sentence, .. }| Remark { kind, share, text: sentence.plain };
    Ok(Explanation { html, remarks: remarks.into_iter().map(plain).collect() })
}

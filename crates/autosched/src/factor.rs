//! Changes to reductions that add functions, and so come before any loop is chosen.

use crate::model::{Graph, Node, Role, StageId, points};
use crate::script::{Action, Step, Tail};
use crate::writer::Draft;

const PIECES_PER_CORE: f64 = 4.0;
/// With this many points for each core, the free axes are enough to share out.
const FREE_POINTS_PER_CORE: f64 = 16.0;
const LEAST_POINTS: f64 = 65_536.0;
/// Clearing and merging the partial results may add this share of the fold's points.
const MAX_OVERHEAD: f64 = 0.125;

pub(crate) fn steps(graph: &Graph) -> Vec<Step> {
    let mut steps = Vec::new();
    for &id in &graph.order {
        let (node, before) = (&graph.nodes[id], steps.len());
        if node.is_kept || node.has_stand_ins || node.role == Role::Extern {
            continue;
        }
        let folds = (1..node.stages.len()).filter(|_| !graph.problem.is_for_gpu);
        steps.extend(folds.filter_map(|stage| factored(graph, (id, stage))).flatten());
        if steps.len() == before && has_sums_in_memory(node) {
            let reason = "the output's sums, so that they can stay in registers".into();
            steps.push(Step { reason, action: Action::MoveDefinitions { func: node.label } });
        }
    }
    steps
}

fn has_sums_in_memory(node: &Node) -> bool {
    let is_defined = node.stages[0].bodies[0].stores.iter().map(|store| store.count).sum::<f64>()
        == node.types.len() as f64;
    let is_pointwise = (0..node.dims.len()).all(|dim| node.is_pure_in_all_stages(dim));
    node.role == Role::Output
        && node.reduces()
        && is_defined
        && is_pointwise
        && !node.dims.is_empty()
}

/// Splits a long fold into partial results, where no other loop could keep the cores busy.
fn factored(graph: &Graph, id: StageId) -> Option<[Step; 2]> {
    let (node, stage, whole) = (&graph.nodes[id.0], graph.stage(id), graph.whole_stage(id));
    let cores = f64::from(graph.problem.processor.cores);
    let free: f64 = stage.free().map(|axis| whole[axis].extent()).product();
    let (pieces, work) = (PIECES_PER_CORE * cores, points(&whole));
    let is_worthwhile = cores > 1.0
        && free < FREE_POINTS_PER_CORE * cores
        && work >= LEAST_POINTS
        && pieces * points(&node.whole) <= MAX_OVERHEAD * work;
    let has_room = node.dims.len() < crate::model::MAX_AXES / 2;
    (stage.is_exact_fold && !stage.needs_host && is_worthwhile && has_room).then_some(())?;
    let axis = stage.ordered().rfind(|&axis| whole[axis].extent() >= pieces)?;
    let size = ((whole[axis].extent() / pieces).ceil().min(1e9) as u32).next_power_of_two();

    let mut draft = Draft::new(graph, id);
    let (preserved, var) =
        (draft.split_off_outer(axis, "_piece", size, Tail::Guard), draft.fresh("piece".into()));
    let (func, stage, directives) = (node.label, id.1, draft.directives);
    Some([
        Step {
            reason: "a long fold, cut into pieces".into(),
            action: Action::Direct { func, stage, directives },
        },
        Step {
            reason: "each piece apart, since integers give the same bits in any order".into(),
            action: Action::Rfactor { func, stage, preserved, var },
        },
    ])
}

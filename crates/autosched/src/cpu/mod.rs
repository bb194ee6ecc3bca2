//! Schedules for processors: a search, guided by a model of cycles.

mod cost;
mod cuts;
mod emit;
mod follow;
mod nest;
mod options;
mod search;
mod shortlist;
mod state;
mod traffic;

use crate::model::{Graph, NodeId, Role, points};
use crate::script::Step;
use state::{Slot, State};

/// An input may be worth packing if each element is read this often.
const REUSE: f64 = 8.0;

pub(crate) fn schedule(graph: &mut Graph) -> Vec<Step> {
    offer_copies(graph);
    let graph = &*graph;
    let slot = |node: &crate::model::Node| match node.role {
        Role::Output | Role::Stored if !node.is_kept => Slot::Open,
        _ => Slot::Opaque,
    };
    let (shapes, at_root) = Default::default();
    let mut state = State {
        graph,
        cores: graph.problem.processor.cores.into(),
        slots: graph.nodes.iter().map(slot).collect(),
        natural: (0..graph.nodes.len()).map(|node| graph.natural_layout(node)).collect(),
        shortlists: shortlist::shortlists(graph),
        shapes,
        at_root,
    };
    state.decide_all();
    emit::steps(&state)
}

/// A copy can be dense and near, in its reader's order, where the original is not. A copy of a reduction gives its
/// stages common loops, inside which its sums can stay in registers.
fn offer_copies(graph: &mut Graph) {
    let inputs = 0..graph.problem.program.inputs.len();
    for id in std::mem::take(&mut graph.order).into_iter().chain(inputs) {
        if is_worth_copying(graph, id) {
            let copy = graph.add_copy(id);
            graph.order.push(copy);
        }
        graph.order.extend((graph.nodes[id].role != Role::Input).then_some(id));
    }
}

fn is_worth_copying(graph: &Graph, id: NodeId) -> bool {
    let node = &graph.nodes[id];
    let is_ours = |&(reader, _): &(NodeId, usize)| {
        !graph.nodes[reader].is_kept && graph.nodes[reader].role != Role::Extern
    };
    if node.has_stand_ins
        || node.is_kept
        || node.dims.is_empty()
        || !node.callers.iter().chain(&node.readers).all(is_ours)
    {
        return false;
    }
    match (node.role, &node.readers[..]) {
        (Role::Stored, _) if node.reduces() => {
            (0..node.dims.len()).any(|dim| node.is_pure_in_all_stages(dim))
        }
        (Role::Input | Role::Stored, &[reader]) => {
            let (stage, whole) = (graph.stage(reader), graph.whole_stage(reader));
            let is_regular = stage.reads(id).all(|load| !load.is_data_dependent());
            let loads: f64 = stage.reads(id).map(|load| load.count * points(&whole)).sum();
            let is_interleaved = node.role == Role::Stored && node.whole[0].extent() <= 4.0;
            let is_turned = is_interleaved
                || stage.reads(id).any(|load| {
                    load.coordinates[0].terms.iter().all(|term| term.0 > 0 || term.1 != 1.0)
                });
            let reuse = loads / points(&node.whole);
            is_regular
                && if stage.domain.is_empty() || node.role == Role::Stored {
                    is_turned && reuse >= REUSE / 2.0
                } else {
                    reuse >= REUSE
                }
        }
        _ => false,
    }
}

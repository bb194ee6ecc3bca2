//! `oxy ethash`: its arguments, and what each action prints.

mod screen;
mod verify;

use crate::Outcome;
use clap::{Args, Subcommand};
use oxyhalide_ethash::{Chain, Engine, Epoch, Evaluation, Hash, Node, Report};
use oxyhalide_ethash::{parse_boundary, parse_nonce};
use screen::Screen;
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

#[derive(Args)]
pub struct Ethash {
    #[command(subcommand)]
    action: Action,
    /// mainnet, classic, mordor, or test for tiny datasets
    #[arg(long, global = true, default_value = "mainnet")]
    chain: Chain,
    /// The folder in which caches and datasets are kept [default: none are]
    #[arg(long, global = true)]
    dir: Option<PathBuf>,
    /// Threads to use [default: OXY_NUM_THREADS, else HL_NUM_THREADS, else the cores allowed]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
    /// Where to hash: host, cuda, opencl, or an x86 level such as avx2 [default: host]
    #[arg(long, global = true, value_name = "T")]
    target: Option<String>,
    /// Which of the target's devices, as `oxy devices` numbers them [default: OXY_DEVICE, else 0]
    #[arg(long, global = true, value_name = "N")]
    device: Option<usize>,
    /// Print JSON, an object on each line
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Check the proof of work of headers or blocks, in JSON or RLP
    Verify(verify::Verify),
    /// Evaluate consecutive nonces from the cache alone
    Hash {
        #[command(flatten)]
        nonces: Nonces,
        /// How many nonces
        #[arg(long, value_name = "N", default_value = "1")]
        count: u64,
    },
    /// Write an epoch's cache into --dir, unless it is there and sound
    Cache(When),
    /// Write an epoch's dataset into --dir, unless it is there and sound
    Dag(When),
    /// Find the nonces whose results are at most a boundary
    Search {
        #[command(flatten)]
        nonces: Nonces,
        /// The greatest result to accept: 2^256 divided by the difficulty
        #[arg(long, value_name = "HEX", value_parser = parse_boundary)]
        boundary: Hash,
        /// How many nonces [default: up to the first solution]
        #[arg(long, value_name = "N")]
        count: Option<u64>,
    },
    /// Seal the blocks of a node that has eth_getWork
    Mine {
        /// The node's address, as http://HOST:PORT
        #[arg(long, value_name = "URL")]
        rpc: String,
        /// Stop after this long [default: never]
        #[arg(long, value_name = "N")]
        seconds: Option<u64>,
    },
    /// Measure each kind of work, on epoch 0 unless another is given
    #[command(mut_group("When", |group| group.required(false)))]
    Bench(When),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct When {
    /// The epoch; on classic and mordor, an Etchash epoch
    #[arg(long, value_name = "E")]
    epoch: Option<u64>,
    /// Any block of the epoch
    #[arg(long, value_name = "N")]
    block: Option<u64>,
}

#[derive(Args)]
struct Nonces {
    #[command(flatten)]
    when: When,
    /// The hash of the header without its mix hash and nonce
    #[arg(long, value_name = "HEX")]
    seal_hash: Hash,
    /// The first nonce
    #[arg(long, value_name = "HEX", value_parser = parse_nonce, default_value = "0x0")]
    nonce: u64,
}

impl When {
    fn epoch(&self, chain: Chain) -> oxyhalide_ethash::Result<Epoch> {
        match self.block {
            Some(block) => Epoch::of_block(chain, block),
            None => Epoch::new(chain, self.epoch.unwrap_or(0)),
        }
    }
}

pub fn run(arguments: Ethash, out: &mut impl Write) -> Result<ExitCode, Box<dyn Error>> {
    let (engine, Ethash { chain, json, .. }) = (arguments.engine()?, &arguments);
    let (screen, chain, json) = (Screen::new(), *chain, *json);
    let engine = engine.with_observer(screen.observer());
    let folder = || arguments.dir.as_deref().ok_or("name the folder to write to, with --dir DIR");
    match &arguments.action {
        Action::Verify(verify) => return verify.run(&engine, chain, json, &screen, out),
        Action::Hash { nonces: Nonces { when, seal_hash, nonce }, count } => {
            for evaluation in engine.cache(when.epoch(chain)?)?.hashes(*seal_hash, *nonce, *count) {
                screen.print(out, &format!("{{{}}}", members(&evaluation?)))?;
            }
        }
        Action::Cache(when) | Action::Dag(when) => {
            let (folder, epoch) = (folder()?, when.epoch(chain)?);
            let path = folder.join(match arguments.action {
                Action::Cache(_) => engine.cache(epoch).and(epoch.cache_file())?,
                _ => engine.dataset(epoch).and(epoch.dataset_file())?,
            });
            let path = path.display().to_string();
            screen.print(
                out,
                &if json { format!(r#"{{"path": {}}}"#, quoted(&path)) } else { path },
            )?;
        }
        Action::Search { nonces: Nonces { when, seal_hash, nonce }, boundary, count } => {
            let dataset = engine.dataset(when.epoch(chain)?)?;
            let solutions =
                dataset.search(*seal_hash, *boundary, *nonce, count.unwrap_or(u64::MAX));
            let mut wanted =
                solutions.take(if count.is_some() { usize::MAX } else { 1 }).peekable();
            if wanted.peek().is_none() {
                screen.note("note: none of those nonces meets the boundary");
            }
            for solution in wanted {
                screen.print(out, &format!("{{{}}}", members(&solution?)))?;
            }
        }
        Action::Mine { rpc, seconds } => {
            let (node, start) = (Node::new(rpc)?, Instant::now());
            let stop = || seconds.is_some_and(|seconds| start.elapsed().as_secs() >= seconds);
            engine.mine(&node, chain, stop, |report| show(report, json, &screen, out))?;
        }
        Action::Bench(when) => bench(&engine, when.epoch(chain)?, json, &screen, out)?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Ethash {
    fn engine(&self) -> Result<Engine, Box<dyn Error>> {
        oxyhalide_ethash::set_thread_count(self.threads.map_or(0, usize::from));
        let engine = self.dir.iter().fold(Engine::new(), Engine::with_folder);
        let device =
            crate::options::device_for_library("Ethash", self.target.as_deref(), self.device)?;
        Ok(device.into_iter().fold(engine, Engine::with_device))
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn members(Evaluation { nonce, mix_hash, result }: &Evaluation) -> String {
    format!(r#""nonce": "{nonce:#018x}", "mix_hash": "{mix_hash}", "result": "{result}""#)
}

/// Solutions are the output. A miner goes on if nobody reads them.
fn show(report: Report, json: bool, screen: &Screen, out: &mut impl Write) {
    match report {
        Report::Work { seal_hash, epoch, block, .. } => {
            let block = block.map_or(String::new(), |block| format!("block {block}, "));
            screen.note(&format!("work: {block}{epoch}, seal hash {seal_hash}"));
        }
        Report::Submitted { seal_hash, solution, accepted, .. } if json => {
            let solution = members(&solution);
            let line =
                format!(r#"{{"seal_hash": "{seal_hash}", {solution}, "accepted": {accepted}}}"#);
            _ = screen.print(out, &line);
        }
        Report::Submitted { seal_hash, solution, accepted, .. } => {
            let answer = if accepted { "accepted" } else { "rejected" };
            _ = screen
                .print(out, &format!("{answer}: nonce {:#018x} for {seal_hash}", solution.nonce));
        }
        Report::Miscomputed { nonce, .. } => screen.note(&format!(
            "warning: the cache does not confirm nonce {nonce:#018x}; rebuilding the dataset"
        )),
        Report::Trouble { cause, pause, .. } => {
            screen.note(&format!("warning: {cause}; trying again in {:.1} s", pause.as_secs_f64()));
        }
        Report::Rate(rate) => screen.status(format!("mining: {rate:.0} hashes a second")),
        _ => {}
    }
}

fn bench(
    engine: &Engine,
    epoch: Epoch,
    json: bool,
    screen: &Screen,
    out: &mut impl Write,
) -> Outcome {
    screen.status("measuring".to_owned());
    let speeds = engine.benchmark(epoch)?;
    if json {
        return Ok(screen.print(out, &serde_json::to_string(&speeds)?)?);
    }
    screen.print(
        out,
        &format!("{:28}{:12.3} s", format!("cache of {epoch}"), speeds.cache_seconds),
    )?;
    for (name, rate) in [
        ("light hashes, one at a time", speeds.single_hashes_per_second),
        ("light hashes, in a batch", speeds.light_hashes_per_second),
        ("dataset items", speeds.items_per_second),
        ("full hashes", speeds.full_hashes_per_second),
    ] {
        screen.print(out, &format!("{name:28}{rate:12.0} a second"))?;
    }
    Ok(())
}

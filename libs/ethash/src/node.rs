//! The work calls of an Ethereum node, in JSON-RPC over HTTP.

use crate::error::excerpt;
use crate::hash::padded;
use crate::{Chain, Epoch, Error, Evaluation, Hash, Result, parse_boundary};
use serde_json::{Value, json};
use std::time::Duration;
use ureq::http::Uri;

const MAX_ANSWER_BYTES: u64 = 64 << 10;
/// Short, because no work is asked for meanwhile.
const RATE_TIMEOUT: Duration = Duration::from_millis(500);

/// A node that hands out work. Nothing but its address is ever contacted: redirects are not
/// followed, and no proxy is used.
#[derive(Clone)]
pub struct Node {
    url: Uri,
    agent: ureq::Agent,
    timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Work {
    pub seal_hash: Hash,
    pub boundary: Hash,
    pub epoch: Epoch,
    pub block: Option<u64>,
}

/// Why a call failed. The next may not.
pub(crate) type Trouble = String;

impl Node {
    /// The node at an `http://` address. This does not contact it.
    pub fn new(url: &str) -> Result<Node> {
        let is_http = |url: &Uri| {
            let host = url.host().unwrap_or_default();
            // A port that is not a 16-bit number would count as none, and so as 80.
            let is_bare = url.authority().is_some_and(|all| all.as_str().ends_with(host));
            url.scheme_str() == Some("http")
                && !host.is_empty()
                && (is_bare || url.port().is_some())
        };
        let Some(url) = url.trim().parse().ok().filter(is_http) else {
            return Err(Error::Input(format!(
                "`{}` is not a node's address; write it as http://HOST:PORT, since HTTPS, \
                WebSocket, IPC and Stratum are not spoken",
                excerpt(url)
            )));
        };
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let agent = config.http_status_as_error(false).build().into();
        Ok(Node { url, agent, timeout: Duration::from_secs(5) })
    }

    /// How long a call may take before it counts as failed. The default is five seconds.
    pub fn with_timeout(self, timeout: Duration) -> Node {
        Node { timeout, ..self }
    }

    fn call(&self, method: &str, params: Value) -> Result<Value, Trouble> {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let request =
            self.agent.post(&self.url).config().timeout_global(Some(self.timeout)).build();
        let failed = |error| format!("no answer to {method}: {error}");
        let mut response =
            request.content_type("application/json").send(call.to_string()).map_err(failed)?;
        let body = response
            .body_mut()
            .with_config()
            .limit(MAX_ANSWER_BYTES)
            .read_to_vec()
            .map_err(failed)?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        match (&answer["error"], &answer["result"]) {
            (Value::Null, _) if !response.status().is_success() => {
                Err(format!("the node answered {method} with HTTP status {}", response.status()))
            }
            (Value::Null, Value::Null) => Err(nonsense(method, &String::from_utf8_lossy(&body))),
            (Value::Null, result) => Ok(result.clone()),
            (error, _) => Err(refusal(error)),
        }
    }

    pub(crate) fn work(&self, chain: Chain) -> Result<Work, Trouble> {
        let result = self.call("eth_getWork", json!([]))?;
        let read = || {
            let block = match &result[3] {
                Value::Null => None,
                Value::String(text) => Some(u64::from_be_bytes(padded(text)?)),
                number => Some(number.as_u64()?),
            };
            let [seal_hash, seed] = [0, 1].map(|at| result[at].as_str()?.parse::<Hash>().ok());
            Some((seal_hash?, seed?, parse_boundary(result[2].as_str()?).ok()?, block))
        };
        let (seal_hash, seed, boundary, block) =
            read().ok_or_else(|| nonsense("eth_getWork", &result.to_string()))?;
        match epoch_of(chain, seed, block).map_err(|error| error.to_string())? {
            Some(epoch) => Ok(Work { seal_hash, boundary, epoch, block }),
            None => {
                let whose = block.map_or("any block".to_owned(), |block| format!("block {block}"));
                Err(format!(
                    "the node's seed {seed} is not that of {whose} on {chain}; is it on another chain?"
                ))
            }
        }
    }

    /// Whether the node accepted it.
    pub(crate) fn submit(&self, seal_hash: Hash, solution: &Evaluation) -> Result<bool, Trouble> {
        let nonce = format!("{:#018x}", solution.nonce);
        let params = json!([nonce, seal_hash.to_string(), solution.mix_hash.to_string()]);
        let result = self.call("eth_submitWork", params)?;
        result.as_bool().ok_or_else(|| nonsense("eth_submitWork", &result.to_string()))
    }

    /// Only a courtesy, which many nodes do not take.
    pub(crate) fn tell_rate(&self, hashes_per_second: u64, miner: Hash) {
        let params = json!([format!("{hashes_per_second:#x}"), miner.to_string()]);
        let hurried = self.clone().with_timeout(self.timeout.min(RATE_TIMEOUT));
        _ = hurried.call("eth_submitHashrate", params);
    }
}

fn epoch_of(chain: Chain, seed: Hash, block: Option<u64>) -> Result<Option<Epoch>> {
    let Some(block) = block else { return Epoch::of_seed(chain, seed) };
    let epoch = Epoch::of_block(chain, block)?;
    Ok((epoch.seed()? == seed).then_some(epoch))
}

fn nonsense(method: &str, answer: &str) -> Trouble {
    format!("the node's answer to {method} makes no sense: {}", excerpt(answer))
}

/// Describes the `error` member of an answer.
pub(crate) fn refusal(error: &Value) -> String {
    let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    format!("the node answered with an error: {}", excerpt(&message))
}

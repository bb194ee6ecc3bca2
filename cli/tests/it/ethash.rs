//! `oxy ethash`: what it prints and its exit status. No LLVM can be found.

use crate::Folder;
use expect_test::expect;

const SEAL_HASH: &str = "0xc9149cc0386e689d789a1c2f3d5d169a61a6218ed30e74414dc736e442ef3d1f";

fn folder() -> Folder {
    Folder::new().with("OXY_LLVM", "/no/such/library")
}

/// Block `number` of the test chain, whose seal is right for block 1.
fn header(number: u64) -> String {
    let zeros = |bytes: usize| format!("0x{}", "00".repeat(bytes));
    let header = serde_json::json!({
        "parentHash": zeros(32), "sha3Uncles": zeros(32), "miner": zeros(20),
        "stateRoot": zeros(32), "transactionsRoot": zeros(32), "receiptsRoot": zeros(32),
        "logsBloom": zeros(256), "difficulty": "0x1", "number": format!("{number:#x}"),
        "gasLimit": "0x0", "gasUsed": "0x0", "timestamp": "0x0", "extraData": "0x",
        "mixHash": "0xb759ff28a02ed8fdbe8b5c8c169f67dc9f26a3e906d57a43d37d5f28ecd037e2",
        "nonce": zeros(8),
    });
    format!("{header}\n")
}

fn transcript(folder: &Folder, line: &str) -> String {
    let output = folder.oxy(line);
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    format!("{out}{errors}exit {}\n", output.status.code().unwrap())
}

#[test]
fn verify_prints_a_line_for_each_header_and_says_what_it_checked() {
    let folder = folder();
    folder.write("a", [0, 1, 2].map(header).concat());
    expect![[r#"
        block 0: not valid: no proof of work: it is a genesis block
        block 1: valid
        block 2: not valid: its mix hash is wrong, or it is from another chain
        1 valid, 1 invalid and 1 with no proof of work on test; total work 1
        checked: each seal against the difficulty that its header claims, each `hash` given
        not checked: parent hashes and numbers (see --linked), whether the difficulties follow the chain's rules, block bodies
        exit 1
    "#]]
    .assert_eq(&transcript(&folder, "ethash verify a --chain test"));
}

#[test]
fn verify_goes_on_past_what_it_cannot_read_and_exits_with_2() {
    let folder = folder();
    folder.write("good", header(1));
    folder.write("huge", header(1 << 40));
    for (files, status, cause) in [
        ("good", 0, "1 valid"),
        ("missing good", 2, "error: missing: No such file"),
        ("in.png good", 2, r"error: in.png: it starts with `\x89`, like neither JSON nor"),
        ("huge good", 2, "error: block 1099511627776 is beyond the limit of 979199999"),
    ] {
        let text = transcript(&folder, &format!("ethash verify --chain test --json {files}"));
        assert!(text.contains(r#"{"block": 1, "valid": true}"#), "{text}");
        assert!(text.contains(cause) && text.ends_with(&format!("exit {status}\n")), "{text}");
    }
}

#[test]
fn hash_and_search_agree_on_every_instruction_set() {
    let folder = folder();
    let nonces =
        format!("--chain test --block 29999 --seal-hash {SEAL_HASH} --nonce 0 --count 150");
    let lines = folder.succeed(&format!("ethash hash {nonces}"));
    expect![[r#"{"nonce": "0x0000000000000000", "mix_hash": "0xe4073cffaef931d37117cefd9afd27ea0f1cad6a981dd2605c4a1ac97c519800", "result": "0xd3539235ee2e6f8db665c0a72169f55b7f6c605712330b778ec3944f0eb5a557"}"#]]
        .assert_eq(lines.lines().next().unwrap());
    assert_eq!(lines.lines().count(), 150);
    let low: String = lines.split_inclusive('\n').filter(|l| l.contains(r#"lt": "0x0"#)).collect();
    for level in ["sse2", "avx2", "avx512"] {
        let folder = self::folder().with("OXY_MAX_LEVEL", level);
        assert_eq!(folder.succeed(&format!("ethash hash {nonces} --threads 3")), lines);
        let search = format!("ethash search {nonces} --boundary {}", "f".repeat(63));
        assert_eq!(folder.succeed(&search), low);
    }
}

#[test]
fn dag_names_its_file_and_says_why_it_rebuilds_one() {
    let (folder, line) = (folder(), "ethash dag --chain test --epoch 1 --dir dags");
    let path = folder.succeed(line);
    assert_eq!(path, "dags/full-R23-290decd9548b62a8-test\n");
    let whole = folder.read(path.trim());
    folder.write(path.trim(), &whole[..99]);
    assert!(transcript(&folder, line).contains("because it has 99 bytes, not 32776"));
    assert_eq!(folder.read(path.trim()), whole);
}

#[test]
fn mistakes_in_arguments_are_named() {
    for (line, cause) in [
        ("cache --epoch 0", "--dir DIR"),
        ("cache --epoch 32640 --dir d", "epoch 32640 is beyond the limit of 32639"),
        ("cache --epoch 0 --block 0 --dir d", "cannot be used with"),
        ("hash --epoch 0 --seal-hash 0x12", "write 64 hex digits"),
        ("bench --chain ropsten", "the chains are mainnet, classic, mordor, test"),
        ("bench --target evaluator", "--target"),
        ("bench --device 1", "add --target cuda or --target opencl"),
        ("mine", "--rpc <URL>"),
        ("mine --rpc geth.ipc", "http://HOST:PORT"),
    ] {
        let message = folder().fail(&format!("ethash {line}"));
        assert!(message.contains(cause), "{message}");
    }
}

//! Every form in which people have headers, and input that is none of them.

use crate::sealed::{DIFFICULTY, MIX_HASH, NONCE, Sealed, list};
use oxyhalide_ethash::{Error, Hash, read_headers};
use serde_json::{Value, json};
use std::io::{self, Read, Write};

fn hashes(input: impl AsRef<[u8]>) -> Result<Vec<Hash>, Error> {
    let mut hashes = Vec::new();
    read_headers(input.as_ref(), |header| {
        hashes.push(header.hash);
        Ok::<(), Error>(())
    })?;
    Ok(hashes)
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn block(header: &Sealed) -> Vec<u8> {
    let (typed, legacy) = (alloy_rlp::encode(&[2u8; 80][..]), list(&vec![vec![1]; 9]));
    let transactions = list(&[typed.clone(), legacy, typed]);
    list(&[header.rlp(), transactions, list(&[header.rlp()])])
}

fn answer(result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "result": result})
}

fn notification(result: Value) -> Value {
    json!({"method": "eth_subscription", "params": {"subscription": "0x1", "result": result}})
}

fn changed(header: &Sealed, key: &str, value: Value) -> Value {
    let mut object = header.json();
    object[key] = value;
    object
}

#[test]
fn every_form_gives_the_same_headers() {
    let headers = Sealed::chain(1, 2);
    let binary = |form: fn(&Sealed) -> Vec<u8>| Vec::from_iter(headers.iter().flat_map(form));
    let text = |form: fn(&Sealed) -> String| String::from_iter(headers.iter().map(form));
    let array = |form: fn(&Sealed) -> Value| Value::from_iter(headers.iter().map(form)).to_string();
    let lines = text(|header| format!("{}\r\n", header.json()));
    let utf16 = format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: Vec<Vec<u8>> = vec![
        lines.clone().into(),
        format!("\u{feff}\n\n{lines}\n").into(),
        utf16,
        text(|header| format!("{:#}", answer(header.json()))).into(),
        text(|header| format!("{}\n", notification(header.json()))).into(),
        array(|header| json!({"params": ["0x1", false], "result": header.json(), "error": null}))
            .into(),
        array(Sealed::json).into(),
        array(|header| answer(header.json())).into(),
        array(|header| answer(format!("0x{}", hex::encode(block(header))).into())).into(),
        array(|header| changed(header, "transactions", json!([{"nonce": "0x1", "hash": 2}])))
            .into(),
        array(|header| changed(header, "gasLimit", 5000.into())).into(),
        array(|header| changed(header, "miner", format!("0x{}", "aB".repeat(20)).into())).into(),
        array(with_seal_fields).into(),
        text(|header| format!("0x{}\r\n", hex::encode(header.rlp()))).into(),
        text(|header| hex::encode_upper(block(header))).into(),
        binary(Sealed::rlp),
        binary(block),
        binary(|header| list(&[header.rlp(), list(&[]), list(&[]), list(&[list(&[vec![1]])])])),
        binary(|header| list(&[header.rlp()])),
        list(&Vec::from_iter(headers.iter().map(Sealed::rlp))),
        binary(|header| gzipped(&block(header))),
        gzipped(lines.as_bytes()),
    ];
    let expected = Vec::from_iter(headers.iter().map(Sealed::hash));
    for (number, form) in forms.iter().enumerate() {
        assert_eq!(hashes(form).map_err(|e| e.to_string()), Ok(expected.clone()), "form {number}");
    }
}

fn with_seal_fields(header: &Sealed) -> Value {
    let field = |at: usize| format!("0x{}", hex::encode(alloy_rlp::encode(&header.0[at][..])));
    let mut object = changed(header, "sealFields", json!([field(MIX_HASH), field(NONCE)]));
    object.as_object_mut().unwrap().retain(|key, _| key != "mixHash" && key != "nonce");
    object
}

#[test]
fn unreadable_input_is_told_its_cause() {
    let header = Sealed::new(1, Hash::default());
    let with = |key, value| changed(&header, key, value).to_string().into_bytes();
    let (rlp, text) = (header.rlp(), header.json().to_string());
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (b" \n".into(), "it holds no headers"),
        (b"[]".into(), "an empty array stands in place of a header"),
        (format!("{text} []").into(), "after header 1: an empty array"),
        (format!(r#"[{text}, {{"result": []}}]"#).into(), "after header 1: an empty array"),
        (format!(r#"[{text}, "0x0x"]"#).into(), "after header 1: an empty string"),
        (format!("[{text}, null]").into(), "after header 1: null"),
        (br#"{"result": null, "error": {"message": "slow down"}}"#.into(), "an error: slow down"),
        (br#"{"result": "0x", "error": "slow down"}"#.into(), "slow down"),
        (notification(Value::Null).to_string().into(), "a block that it lacks"),
        (answer("0x9cef4789".into()).to_string().into(), "perhaps a subscription's id"),
        (with("nonce", vec![0; 1000].into()), "but is [0,0,0,0,0,0,0,0]"),
        (with("extraData", "00".repeat(2 << 20).into()), "beyond the limit of 1 MiB"),
        (header.with(12, vec![0; 2 << 20]).rlp(), "beyond the limit of 1 MiB"),
        (list(&vec![vec![1]; 1000]), "more than the limit of 64 fields"),
        (list(&[rlp.clone(), list(&[])]), "in a list that is not a block"),
        (list(&[rlp.clone(), vec![1], list(&[])]), "in a list that is not a block"),
        (b"<html>".into(), "it starts with `<`, like neither JSON nor an RLP header"),
        (b"null\n".into(), "a block that it lacks"),
        (answer(Value::Null).to_string().into(), "a block that it lacks"),
        (br#"{"error": {"message": "too\u001b many"}}"#.into(), "an error: too  many"),
        (with("nonce", Value::Null), "as in a pending block"),
        (with("mixHash", Value::Null), "no `mixHash`"),
        (with("miner", "0xab".into()), "`miner` has 1 bytes, not 20"),
        (with("number", "12".into()), r#"`number` should be "0x" and"#),
        (with("number", format!("{:#x}", 1u128 << 64).into()), "beyond the limit"),
        (with("hash", "0x12".into()), "in `hash`"),
        (text.replacen('{', r#"{"number": "0x2","#, 1).into(), "`number` twice"),
        (format!("\n{text}\n{}", &text[..99]).into(), "after header 1: EOF while parsing"),
        (b"[".repeat(1000), "recursion limit"),
        (rlp[..500].into(), "it ends in the middle"),
        ([&rlp[..], b"\0"].concat(), "after header 1: no RLP header or block starts with 0x00"),
        (header.with(DIFFICULTY, vec![0, 5]).rlp(), "`difficulty` starts with a zero byte"),
        ([&[0xfa, 0], &rlp[1..]].concat(), "bad RLP: leading zero"),
        (Sealed(header.0[..14].into()).rlp(), "has 14 fields, and needs 15"),
        (list(&[rlp.clone(), rlp.clone(), list(&[])]), "after header 2: a header has 0 fields"),
        (vec![0xfb, 0xff, 0, 0, 0], "beyond the limit of 64 MiB"),
        (format!("{}\nf9zz", hex::encode(&rlp)).into(), "`zz` at line 2 is not hex"),
        (format!("{}f", hex::encode(&rlp)).into(), "an odd number of hex digits"),
    ];
    for (input, cause) in cases {
        let message = hashes(input).unwrap_err().to_string();
        assert!(message.contains(cause), "`{message}` lacks `{cause}`");
    }
}

#[test]
fn a_value_that_never_ends_is_refused() {
    let endless = br#"{"extraData": "0x"#.chain(io::repeat(b'0'));
    let error = read_headers(endless, |_| Ok::<(), Error>(())).unwrap_err().to_string();
    assert!(error.contains("no header ends within the limit of 128 MiB"), "{error}");
}

#[test]
fn input_that_is_cut_short_is_never_whole() {
    let header = Sealed::new(2, Hash::default());
    for form in [block(&header), gzipped(&block(&header)), header.json().to_string().into()] {
        for length in 0..form.len() {
            assert!(matches!(hashes(&form[..length]), Err(Error::Input(_))), "{length} bytes");
        }
    }
}

#[test]
fn a_damaged_byte_of_rlp_is_an_error_or_another_header() {
    let (header, mut random) = (Sealed::new(2, Hash::default()), fastrand::Rng::with_seed(1));
    for at in (0..4).flat_map(|_| 0..header.rlp().len()) {
        let mut bytes = header.rlp();
        bytes[at] ^= random.u8(1..);
        assert_ne!(hashes(bytes).ok(), Some(vec![header.hash()]), "byte {at}");
    }
}

#[test]
fn a_list_with_damaged_headers_is_not_taken_for_a_block() {
    let rlp = Sealed::new(2, Hash::default()).rlp();
    for (at, bit) in (0..rlp.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut damaged = rlp.clone();
        damaged[at] ^= 1 << bit;
        for rest in [&[&damaged][..], &[&damaged, &rlp], &[&damaged, &damaged]] {
            let members = Vec::from_iter([&rlp].iter().chain(rest).map(|member| member.to_vec()));
            let count = hashes(list(&members)).map(|hashes| hashes.len());
            assert_eq!(count.unwrap_or(members.len()), members.len(), "bit {bit} of byte {at}");
        }
    }
}

#[test]
fn a_header_with_a_result_is_not_passed_over() {
    let headers = Sealed::chain(1, 2);
    let both = changed(&headers[1], "result", headers[0].json()).to_string();
    assert_eq!(hashes(both).unwrap(), [headers[0].hash(), headers[1].hash()]);
}

//! `oxy cache`.

use crate::Folder;

#[test]
fn a_run_fills_the_cache_once_and_clear_empties_it() {
    let folder = Folder::new();
    let info = folder.succeed("cache info");
    assert!(info.contains(folder.path("cache").to_str().unwrap()), "{info}");
    assert!(info.contains("state:   on\nentries: 0\n"), "{info}");
    for _ in 0..2 {
        folder.succeed("run blur in.npy -o out.npy --json");
        assert!(folder.succeed("cache info").contains("entries: 1\n"));
    }
    folder.write("cache/notes.txt", "not an entry");
    folder.succeed("cache clear");
    assert!(folder.succeed("cache info").contains("entries: 0\n"));
    assert_eq!(folder.read("cache/notes.txt"), b"not an entry");
}

#[test]
fn clearing_a_cache_that_was_never_made_succeeds() {
    assert!(Folder::new().succeed("cache clear").starts_with("emptied "));
}

#[test]
fn the_cache_can_be_turned_off() {
    let folder = Folder::new().with("OXY_NO_CACHE", "1");
    folder.succeed("run blur in.npy -o out.npy");
    let info = folder.succeed("cache info");
    assert!(info.contains("off, because OXY_NO_CACHE is set\nentries: 0\n"), "{info}");
}

//! The disk cache, in folders of the tests' own.

use oxyhalide_codegen::cache::{Cache, Entry, Key};
use oxyhalide_lower::Check;
use std::fs;
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

fn cache(limit: u64) -> (TempDir, Cache) {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("new/cache");
    (parent, Cache { folder, limit })
}

fn entry(byte: u8) -> Entry {
    let checks = vec![Check::ParamRange { param: byte.into() }];
    Entry { checks, objects: vec![vec![byte; 900], vec![255; 3]], device: Default::default() }
}

#[test]
fn a_damaged_or_misplaced_entry_is_a_miss() {
    let (_parent, cache) = cache(1 << 20);
    let (key, other) = (Key::of(1), Key::of(2));
    assert_eq!(cache.load(&key), None);
    cache.store(&other, &entry(2)).unwrap();
    cache.store(&key, &entry(1)).unwrap();
    let good = fs::read(cache.path(&key)).unwrap();
    for place in 0..good.len() {
        let mut flipped = good.clone();
        flipped[place] ^= 4;
        for damaged in [&flipped, &good[..place]] {
            fs::write(cache.path(&key), damaged).unwrap();
            assert_eq!(cache.load(&key), None);
        }
    }
    fs::copy(cache.path(&other), cache.path(&key)).unwrap();
    assert_eq!(cache.load(&key), None);
    cache.store(&key, &entry(1)).unwrap();
    assert_eq!([key, other].map(|key| cache.load(&key)), [Some(entry(1)), Some(entry(2))]);
}

#[test]
fn the_limit_holds_and_what_is_in_use_stays() {
    let (_parent, cache) = cache(16 * 3000);
    let favourite = Key::of("favourite");
    cache.store(&favourite, &entry(0)).unwrap();
    let earlier = SystemTime::now() - Duration::from_secs(60);
    for number in 0..200 {
        let key = Key::of(number);
        cache.store(&key, &entry(number)).unwrap();
        let file = fs::File::options().write(true).open(cache.path(&key)).unwrap();
        file.set_modified(earlier).unwrap();
        assert!(cache.usage().1 <= cache.limit);
        let file = fs::File::options().write(true).open(cache.path(&favourite)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(cache.load(&favourite), Some(entry(0)));
    }
    assert_eq!(cache.usage().0, 16 * 3);
    let huge =
        Entry { checks: Vec::new(), objects: vec![vec![0; 3000]], device: Default::default() };
    assert!(cache.store(&Key::of("huge"), &huge).is_err());
}

#[test]
fn racing_writers_never_show_half_an_entry() {
    let (_parent, cache) = cache(1 << 20);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..50 {
                    cache.store(&Key::of(1), &entry(1)).unwrap();
                    assert_eq!(cache.load(&Key::of(1)), Some(entry(1)));
                }
            });
        }
    });
    assert_eq!(cache.usage().0, 1);
}

#[test]
fn clearing_leaves_other_files_alone() {
    let (_parent, cache) = cache(1 << 20);
    cache.clear().unwrap();
    cache.store(&Key::of(1), &entry(1)).unwrap();
    let theirs = cache.path(&Key::of(1)).with_extension("txt");
    fs::write(&theirs, "notes").unwrap();
    cache.clear().unwrap();
    assert_eq!((cache.usage(), theirs.exists()), ((0, 0), true));
}

#[cfg(unix)]
#[test]
fn what_others_can_write_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let (_parent, cache) = cache(1 << 20);
    let key = Key::of(1);
    cache.store(&key, &entry(1)).unwrap();
    for path in [cache.folder.clone(), cache.path(&key)] {
        for (mode, trusted) in [(0o770, false), (0o707, false), (0o755, true)] {
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            assert_eq!(cache.load(&key).is_some(), trusted);
        }
    }
    fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(!cache.is_trusted() && cache.store(&Key::of(2), &entry(2)).is_err());
}

//! Dataset items, from the cache.

use crate::keccak::{RATE_512, lanes};
use crate::stages::Stages;
use crate::{ITEM_WORDS, rows};
use oxyhalide::build::Function;
use oxyhalide::prelude::*;

const PARENTS: i32 = 256;

/// The words of the item at `index`, as a function of `word` and `n`.
pub(crate) fn item(stages: &mut Stages, cache: &ImageParam, index: Expr) -> Func {
    let index = stages.keep("index", index);
    let own = i32(&index % u32(cache.height()));
    let marked =
        |word| if word == 0 { cache.at((0, &own)) ^ &index } else { cache.at((word, &own)) };
    let first = stages.digest("first", &lanes(8, marked), RATE_512).at((stages.word, stages.n));
    let mix = stages.walk(cache, [ITEM_WORDS, PARENTS], first, index);
    stages.digest("item", &lanes(8, mix), RATE_512)
}

/// Row `n` is the dataset's item `first + n * stride`.
pub fn items(target: &Target) -> Function {
    let cache = rows("cache", Type::U32, ITEM_WORDS);
    let [first, stride] = ["first", "stride"].map(|name| Param::new(name, Type::U32));
    let mut stages = Stages::new();
    let (word, n) = (stages.word, stages.n);
    let out = func(
        "items",
        (word, n),
        item(&mut stages, &cache, &first + u32(n) * &stride).at((word, n)),
    );
    stages.schedule_rows(&out, ITEM_WORDS, target);
    Function::new(&out, (cache, first, stride))
}

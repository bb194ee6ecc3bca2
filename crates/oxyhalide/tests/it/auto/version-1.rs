{
let funcs = pipeline.funcs()?;
let total = &funcs[1];
let row = &funcs[0];
let out = &funcs[2];
let total_r1 = &total.update_rvars(0).unwrap_or_default()[1];
let piece = Var::new("piece");
let part = Var::new("part");
let y = Var::new("y");
let yo = Var::new("yo");
let row_d0 = row.vars()[0];
let xo = Var::new("xo");
let xi = Var::new("xi");
let task = Var::new("task");
let total_r0 = &total.update_rvars(0).unwrap_or_default()[0];
let ro = Var::new("ro");
let ri = Var::new("ri");
let v_0 = Var::new("_0");
let block = Var::new("block");
let v_1 = Var::new("_1");

// total.update(0): cut.
total.update(0).split_with(total_r1, piece, total_r1, 8, TailStrategy::GuardWithIf);
// total_partial: apart.
let total_partial = &total.update(0).rfactor(piece, part);
// row_clone: again.
let row_clone = &row.clone_in(total_partial);
// src_packed: packed.
let src_packed = &src.in_(row_clone);
// out_moved: moved.
let out_moved = &out.move_definitions();
// total_copy: copied.
let total_copy = &total.in_(out_moved);
// out: tiles.
out.align_bounds(y, 2, 0).split(y, yo, y, 16).split(row_d0, xo, xi, 8).reorder((xi, y, xo));
out.vectorize(xi).fuse(xo, yo, task).parallel(task);
// row: slides.
row.store_at(out, task).compute_at(out, y).reorder_storage((y, row_d0));
// total_copy: small.
total_copy.compute_root().gpu_single_thread();
// total: whole.
total.compute_root();
// total_partial: whole.
total_partial.store_root().compute_root();
// total_partial.update(0): unrolled.
total_partial.update(0).atomic().split_with(total_r0, ro, ri, 2, TailStrategy::GuardWithIf);
total_partial.update(0).unroll(ri);
// src_packed: a kernel.
src_packed.compute_root().split_with(v_0, block, v_0, 32, TailStrategy::GuardWithIf);
src_packed.gpu_blocks((block, v_1)).gpu_threads(v_0);
}

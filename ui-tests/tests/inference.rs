//! To name the crate must not change what the compiler can infer, as an `impl PartialEq<Other> for usize` in any crate below it would.

use syncpetri as _;

#[test]
fn a_comparison_still_gives_a_sum_its_type() {
    assert_eq!(6_usize, (0..4_usize).sum());
    assert_eq!(6_i32, (0..4).sum());
    assert_eq!(vec![0_u8; 0], []);
}

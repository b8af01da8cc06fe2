//! The estimates that the forecast's models share.
//!
//! A task has few runs, so what they say of it is noisy. Each such estimate is therefore **shrunk** toward what holds for all
//! tasks, by as much as chance alone would explain the differences among them.

use fastrand::Rng;

/// How one task differs from the rest, and the variance that chance gives that figure.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub value: f32,
    pub variance: f32,
}

/// Each value, shrunk toward zero.
pub fn shrunk(estimates: &[Estimate]) -> Vec<f32> {
    let informed = || estimates.iter().filter(|estimate| estimate.variance.is_finite() && estimate.value.is_finite());
    let real_variance = mean(informed().map(|estimate| estimate.value.powi(2) - estimate.variance)).max(0.0);
    let shrink = |estimate: &Estimate| estimate.value * real_variance / (real_variance + estimate.variance + 1e-9);
    estimates.iter().map(shrink).map(|value| if value.is_finite() { value } else { 0.0 }).collect()
}

/// Returns the mean, or 0 if there is no value. NaN stands for a night with no run, and is passed over.
pub fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let mut sum = 0.0;
    let mut count = 0.0;
    for value in values.filter(|value| !value.is_nan()) {
        sum += value;
        count += 1.0;
    }
    sum / f32::max(count, 1.0)
}

pub fn deviation(values: impl Iterator<Item = f32> + Clone) -> f32 {
    let centre = mean(values.clone());
    mean(values.map(|value| (value - centre).powi(2))).sqrt()
}

/// Returns the median of the values that are not NaN, or NaN if there is none.
pub fn middle(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.filter(|value| !value.is_nan()).collect();
    if values.is_empty() {
        return f32::NAN;
    }
    let half = values.len() / 2;
    *values.select_nth_unstable_by(half, f32::total_cmp).1
}

/// A draw with mean 0 and deviation 1. It is triangular, which is far cheaper than a normal one and does as well here.
pub fn jitter(random: &mut Rng) -> f32 {
    (random.f32() - random.f32()) * 6f32.sqrt()
}

/// A draw with mean 1.
pub fn exponential(random: &mut Rng) -> f32 {
    -(1.0 - random.f32()).ln()
}

#[test]
fn differences_that_chance_explains_vanish() {
    let of = |variance: f32| shrunk(&[-1.0, 1.0].map(|value| Estimate { value, variance }));
    assert_eq!(of(1.0), [0.0, 0.0]);
    assert!((of(0.25)[1] - 0.75).abs() < 1e-6);
}

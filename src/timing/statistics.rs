//! The few summaries that timing depends on.

pub fn median(values: impl IntoIterator<Item = i64>) -> Option<i64> {
    quantile(values, 0.5)
}

/// Returns a quantile, interpolated between the two nearest values.
pub fn quantile(values: impl IntoIterator<Item = i64>, share: f64) -> Option<i64> {
    let mut values: Vec<i64> = values.into_iter().collect();
    values.sort_unstable();
    let rank = share * values.len().checked_sub(1)? as f64;
    let below = values[rank.floor() as usize];
    let above = values[rank.ceil() as usize];
    Some(below + ((above - below) as f64 * rank.fract()).round() as i64)
}

/// The values less their mean, scaled to length 1, so that the dot product of two is their correlation.
pub fn standardised(values: &[f64]) -> Option<Vec<f64>> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let length = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
    (length > 1e-9).then(|| values.iter().map(|value| (value - mean) / length).collect())
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

pub fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    let (count, sum) = values.clone().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    let mean = (count > 0.0).then(|| sum / count)?;
    Some((mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0f64).max(1.0)).sqrt()))
}

//! A perceptron with two hidden layers, trained by back-propagation.

use fastrand::Rng;

pub const INPUTS: usize = 8;
const FIRST: usize = 12;
const SECOND: usize = 6;
const STEPS: usize = 30_000;
const LEARNING_RATE: f32 = 0.03;
const SEED: u64 = 0x5eed;

pub type Features = [f32; INPUTS];

pub struct Network {
    first: Layer<INPUTS, FIRST>,
    second: Layer<FIRST, SECOND>,
    last: Layer<SECOND, 1>,
}

struct Layer<const IN: usize, const OUT: usize> {
    weights: [[f32; IN]; OUT],
    biases: [f32; OUT],
}

impl Network {
    /// Returns `None` where the examples are all of one kind, and so teach nothing.
    pub fn train(examples: &[(Features, bool)]) -> Option<Self> {
        examples.iter().find(|(_, label)| *label != examples[0].1)?;
        let mut random = Rng::with_seed(SEED);
        let mut network =
            Self { first: Layer::new(&mut random), second: Layer::new(&mut random), last: Layer::new(&mut random) };
        let steps = STEPS.min(examples.len() * 40);
        for step in 0..steps {
            let (features, label) = &examples[random.usize(..examples.len())];
            let (first, second, chance) = network.forward(features);
            let rate = LEARNING_RATE * (1.0 - step as f32 / steps as f32);
            let error = network.last.learn(&second, [chance - f32::from(*label)], rate);
            let error = network.second.learn(&first, error, rate);
            network.first.learn(features, error, rate);
        }
        Some(network)
    }

    pub fn chance(&self, features: &Features) -> f64 {
        self.forward(features).2.into()
    }

    fn forward(&self, features: &Features) -> ([f32; FIRST], [f32; SECOND], f32) {
        let softsign = |sum: f32| sum / (1.0 + sum.abs());
        let first = self.first.sums(features).map(softsign);
        let second = self.second.sums(&first).map(softsign);
        (first, second, 1.0 / (1.0 + (-self.last.sums(&second)[0]).exp()))
    }
}

impl<const IN: usize, const OUT: usize> Layer<IN, OUT> {
    fn new(random: &mut Rng) -> Self {
        let limit = (6.0 / (IN + OUT) as f32).sqrt();
        Self {
            weights: [[0.0; IN]; OUT].map(|row| row.map(|_| (random.f32() * 2.0 - 1.0) * limit)),
            biases: [0.0; OUT],
        }
    }

    fn sums(&self, inputs: &[f32; IN]) -> [f32; OUT] {
        std::array::from_fn(|unit| {
            self.biases[unit] + self.weights[unit].iter().zip(inputs).map(|(weight, input)| weight * input).sum::<f32>()
        })
    }

    /// Takes one step against the errors of its sums, and gives those of the sums before its softsign inputs.
    fn learn(&mut self, inputs: &[f32; IN], errors: [f32; OUT], rate: f32) -> [f32; IN] {
        let mut passed = [0.0; IN];
        for ((weights, bias), error) in self.weights.iter_mut().zip(&mut self.biases).zip(errors) {
            *bias -= rate * error;
            for ((weight, input), passed) in weights.iter_mut().zip(inputs).zip(&mut passed) {
                *passed += *weight * error * (1.0 - input.abs()).powi(2);
                *weight -= rate * error * input;
            }
        }
        passed
    }
}

#[test]
fn it_learns_what_no_straight_line_separates() {
    let example = |a: bool, b: bool| (std::array::from_fn(|index| f32::from([a, b].get(index) == Some(&true))), a != b);
    let examples = [example(false, false), example(false, true), example(true, false), example(true, true)];
    let network = Network::train(&examples.repeat(500)).unwrap();
    assert!(
        examples.iter().all(|(features, label)| (network.chance(features) - f64::from(u8::from(*label))).abs() < 0.1)
    );
}

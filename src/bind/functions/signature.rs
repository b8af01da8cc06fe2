//! A line of the catalogue: the name, the version that brought it, the kind, and `(parameters) -> result`. A name may
//! have several lines. For an alias the kind is `=`, and the other name follows.
//!
//! A parameter lists what it takes, with `|` between. A word in capitals is that type alone; one in small letters
//! includes what the engine casts to it. `same` parameters need a common type, `like(…)` needs one with the type that
//! is given, and `compared(…)` must be comparable with it. `lambda(…)` gives the types of a lambda's own parameters, and
//! so does `test(…)`, for one that gives a BOOLEAN. After a parameter may stand `!` for a constant, and then `?` for
//! optional or `...` for any number.
//!
//! A result is a type, `?` for unknown, `$1` for the first argument's type, or one of the formulas below.

use crate::model::{Type, Version};

#[derive(Clone)]
pub struct Signature {
    pub since: Version,
    pub parameters: Vec<Parameter>,
    pub required: usize,
    /// The last parameter may be repeated.
    pub is_variadic: bool,
    pub result: Formula,
}

#[derive(Clone)]
pub struct Parameter {
    /// The argument must be one of these.
    pub accepts: Vec<Accepts>,
    pub is_constant: bool,
}

#[derive(Clone)]
pub enum Accepts {
    /// The types that pass a test, with the words for them in a message.
    Types(fn(&Type) -> bool, &'static str),
    /// A BOOLEAN, and in ANSI mode a string too.
    Boolean,
    /// A constant string, and in ANSI mode any string.
    Digits,
    Same,
    Like(Formula),
    Compared(Formula),
    Lambda {
        parameters: Vec<Formula>,
        is_test: bool,
    },
}

#[derive(Clone)]
pub enum Formula {
    Fixed(Type),
    Argument(usize),
    /// A function of other formulas' types.
    Of(fn(&[Type]) -> Type, Vec<Formula>),
    /// The common type of the `same` arguments, or with no such parameter, of all.
    Common,
    /// A map or a struct, from arguments in pairs.
    Pairs,
    Fields,
    /// The type that the second argument spells out, as in `from_json`.
    Schema,
}

impl Signature {
    pub(super) fn read(since: Version, text: &str) -> Self {
        let (parameters, result) = text.split_once(" -> ").expect("a signature has a result");
        let raw = head_and_arguments(parameters).1;
        let parameter = |text: &&str| {
            let text = text.trim_end_matches(['?', '.']);
            Parameter {
                accepts: text.trim_end_matches('!').split('|').map(accepts).collect(),
                is_constant: text.ends_with('!'),
            }
        };
        Self {
            since,
            parameters: raw.iter().map(parameter).collect(),
            required: raw.iter().filter(|text| !text.ends_with(['?', '.'])).count(),
            is_variadic: parameters.ends_with("...)"),
            result: formula(result),
        }
    }

    pub fn takes(&self, arguments: usize) -> bool {
        arguments >= self.required && (self.is_variadic || arguments <= self.parameters.len())
    }

    pub fn parameter(&self, position: usize) -> Option<&Parameter> {
        self.parameters.get(position).or(self.parameters.last().filter(|_| self.is_variadic))
    }
}

fn accepts(text: &str) -> Accepts {
    let (word, arguments) = head_and_arguments(text);
    let types = Accepts::Types;
    match word {
        "any" => types(|_| true, "anything"),
        "ordered" => types(|ty| !ty.holds_a_map(), "anything but a map"),
        "string" => types(|ty| !ty.is_complex(), "a plain value"),
        "number" => types(|ty| ty.is_numeric() || matches!(ty, Type::String(_)), "a number"),
        "date" => types(|ty| ty.is_datetime() || matches!(ty, Type::String(_)), "a date, a timestamp or a string"),
        "binary" => types(|ty| matches!(ty, Type::Binary | Type::String(_)), "a string"),
        "boolean" => Accepts::Boolean,
        "digits" => Accepts::Digits,
        "same" => Accepts::Same,
        "like" => Accepts::Like(formula(arguments[0])),
        "compared" => Accepts::Compared(formula(arguments[0])),
        "lambda" | "test" => {
            Accepts::Lambda { parameters: arguments.into_iter().map(formula).collect(), is_test: word == "test" }
        }
        "BOOLEAN" => types(|ty| *ty == Type::Boolean, "a BOOLEAN"),
        "INT" => types(|ty| matches!(ty, Type::TinyInt | Type::SmallInt | Type::Int), "an INT"),
        "INTEGRAL" => types(|ty| ty.integer_bits().is_some(), "a whole number"),
        "NUMERIC" => types(Type::is_numeric, "a number"),
        "STRING" => types(|ty| matches!(ty, Type::String(_)), "a STRING"),
        "BINARY" => types(|ty| *ty == Type::Binary, "a BINARY"),
        "DATE" => types(|ty| *ty == Type::Date, "a DATE"),
        "TIMESTAMP" => types(|ty| *ty == Type::Timestamp, "a TIMESTAMP"),
        "INTERVAL" => types(|ty| *ty == Type::Interval, "an interval"),
        "ARRAY" => types(|ty| matches!(ty, Type::Array(_)), "an array"),
        "MAP" => types(|ty| matches!(ty, Type::Map(_)), "a map"),
        "STRUCT" => types(|ty| matches!(ty, Type::Struct(_)), "a struct"),
        other => unreachable!("the catalogue has an unknown parameter `{other}`"),
    }
}

fn formula(text: &str) -> Formula {
    let (word, arguments) = head_and_arguments(text);
    let of = |function: fn(&[Type]) -> Type| Formula::Of(function, arguments.iter().copied().map(formula).collect());
    Formula::Fixed(match word {
        "$1" => return Formula::Argument(0),
        "$2" => return Formula::Argument(1),
        "$3" => return Formula::Argument(2),
        "common" => return Formula::Common,
        "pairs" => return Formula::Pairs,
        "fields" => return Formula::Fields,
        "schema" => return Formula::Schema,
        "array" => return of(|types| Type::array(types[0].clone())),
        "map" => return of(|types| Type::map(types[0].clone(), types[1].clone())),
        "element" => return of(|types| element(&types[0])),
        "key" => return of(|types| if let Type::Map(entry) = &types[0] { entry.0.clone() } else { Type::Unknown }),
        "text" => return of(|types| text_like(&types[0])),
        "number" => return of(|types| number(&types[0], types[0].clone(), Type::Double)),
        "whole" => return of(|types| number(&types[0], Type::BigInt, Type::BigInt)),
        "sum" => return of(|types| number(&types[0], Type::BigInt, Type::Double)),
        "average" => return of(|types| number(&types[0], Type::Double, Type::Double)),
        "?" => Type::Unknown,
        "BOOLEAN" => Type::Boolean,
        "TINYINT" => Type::TinyInt,
        "SMALLINT" => Type::SmallInt,
        "INT" => Type::Int,
        "BIGINT" => Type::BigInt,
        "FLOAT" => Type::Float,
        "DOUBLE" => Type::Double,
        "DECIMAL" => Type::Decimal(None),
        "STRING" => Type::STRING,
        "BINARY" => Type::Binary,
        "DATE" => Type::Date,
        "TIMESTAMP" => Type::Timestamp,
        "INTERVAL" => Type::Interval,
        other => unreachable!("the catalogue has an unknown result `{other}`"),
    })
}

fn element(collection: &Type) -> Type {
    match collection {
        Type::Array(element) => Type::clone(element),
        Type::Map(entry) => entry.1.clone(),
        _ => Type::Unknown,
    }
}

/// Text functions give bytes for bytes, if all their arguments are bytes.
fn text_like(first: &Type) -> Type {
    if first.fits_anywhere() || *first == Type::Binary { Type::Unknown } else { Type::STRING }
}

/// The result for an integer, and that for a float or a string. A decimal stays one, with other digits.
fn number(argument: &Type, of_integer: Type, of_float: Type) -> Type {
    match argument {
        Type::Decimal(_) => Type::Decimal(None),
        Type::Float | Type::Double | Type::String(_) => of_float,
        Type::Interval => Type::Interval,
        other => other.integer_bits().map_or(Type::Unknown, |_| of_integer),
    }
}

/// Splits `f(a, g(b, c))` into `f`, and the arguments `a` and `g(b, c)`.
fn head_and_arguments(text: &str) -> (&str, Vec<&str>) {
    let Some((head, rest)) = text.split_once('(') else { return (text, Vec::new()) };
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    (head, rest[..rest.len() - 1].split(is_separator).map(str::trim).filter(|part| !part.is_empty()).collect())
}

//! Checks a call against the catalogue of functions.

use super::TypeResult;
use super::coercion::{Coercion, Compared};
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind};
use crate::bind::functions::{self, Accepts, Formula, Function, Parameter, Signature};
use crate::bind::{BindFinding, BindFindingKind, Binder};
use crate::model::{Name, Span, Type, count, join, nearest};
use crate::sql::{self, plan::Operation};

impl Binder<'_> {
    /// Returns the built-in function of that name, unless the script or the settings give the name to a function of the
    /// user's.
    pub(in crate::bind) fn built_in(&self, name: Name) -> Option<&'static Function> {
        let is_replaced = self.state.names.functions.contains_key(&name) || self.unit.context.functions.contains(&name);
        functions::catalogue(self.dialect).get(&name).filter(|_| !is_replaced)
    }

    /// Says once in a script that a function is neither built in nor declared.
    pub(in crate::bind) fn report_unknown_function(&mut self, name: Name, span: Span) {
        if self.state.is_quiet || !self.state.unknown_functions.insert(name) {
            return;
        }
        let declare = format!("if the cluster adds it, write `functions: [{name}]` in sqldag.yml");
        let help = match nearest(&name, functions::catalogue(self.dialect).keys().map(|known| known.as_str())) {
            Some(near) => format!("did you mean `{near}`? Or, {declare}"),
            None => declare,
        };
        let message = format!("{} has no function `{name}`", self.dialect.engine());
        self.report(BindFinding::new(BindFindingKind::UnknownFunction(name), span, message, help));
    }

    /// Returns the types of the parameters of a lambda that follows these arguments.
    pub(in crate::bind) fn lambda_types(&self, name: Name, before: &[Expr]) -> Vec<Type> {
        let signature = self.built_in(name).map(|function| &function.signatures()[0]);
        match signature.and_then(|signature| Some((signature, &signature.parameter(before.len())?.accepts[..]))) {
            Some((signature, [Accepts::Lambda { parameters: formulas, .. }])) => formulas
                .iter()
                .map(|formula| self.evaluate(formula, signature, name, before).unwrap_or_default())
                .collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn type_of_call(&self, name: Name, arguments: &[Expr], span: Span) -> TypeResult {
        let Some(function) = self.built_in(name) else { return Ok(Type::Unknown) };
        let version = self.unit.context.version;
        if let Some(version) = version.filter(|version| *version < function.since) {
            let message = format!(
                "`{name}` needs {} {}, and `engine.version` is {version}",
                self.dialect.engine(),
                function.since
            );
            let help =
                format!("write it another way; or if the cluster adds it, write `functions: [{name}]` in sqldag.yml");
            return Err(Box::new(BindFinding::new(BindFindingKind::NewerFunction, span, message, help)));
        }
        let has_no_place = |argument: &Expr| match argument.kind {
            ExprKind::Column(column) => self.bound[column].is_open,
            ExprKind::Apply(Operation::Named(_), _) => true,
            _ => false,
        };
        if arguments.iter().any(has_no_place) {
            return Ok(Type::Unknown);
        }
        let signatures =
            function.signatures().iter().filter(|signature| version.is_none_or(|version| signature.since <= version));
        let mut results = signatures
            .clone()
            .filter(|signature| signature.takes(arguments.len()))
            .map(|signature| self.call_of(signature, name, arguments));
        let Some(first) = results.next() else {
            let message = format!("`{name}` takes {}, and is given {}", arity(signatures), arguments.len());
            return Err(wrong_arguments(
                span,
                message,
                "add or remove an argument, or look for a misplaced parenthesis",
            ));
        };
        results.fold(first, |known, next| match (known, next) {
            (Ok(known), Ok(next)) => Ok(if known == next { known } else { Type::Unknown }),
            (Ok(only), Err(_)) | (Err(_), Ok(only)) => Ok(only),
            (Err(known), Err(next)) => Err(if next.span > known.span { next } else { known }),
        })
    }

    fn call_of(&self, signature: &Signature, name: Name, arguments: &[Expr]) -> TypeResult {
        for (position, argument) in arguments.iter().enumerate() {
            let Some(parameter) = signature.parameter(position) else { break };
            let like = |formula: &Formula| self.evaluate(formula, signature, name, arguments).unwrap_or_default();
            let finding = |wanted: String, found: String, help: &str| {
                wrong_arguments(
                    argument.span,
                    format!("argument {} of `{name}` must be {wanted}, and {found}", position + 1),
                    help,
                )
            };
            if !parameter.accepts.iter().any(|accepts| self.accepts(accepts, argument, like)) {
                let found = if matches!(argument.kind, ExprKind::Lambda(_)) {
                    format!("this is a lambda that gives {}", argument.ty)
                } else {
                    self.described(argument)
                };
                return Err(finding(wanted(parameter, like), found, "cast it, or check the order of the arguments"));
            }
            if parameter.is_constant && self.varies(argument) {
                return Err(finding(
                    "a constant".into(),
                    format!("{} is not", self.quoted(argument.span)),
                    "write a literal or a variable",
                ));
            }
        }
        self.evaluate(&signature.result, signature, name, arguments)
    }

    fn accepts(&self, accepts: &Accepts, argument: &Expr, like: impl Fn(&Formula) -> Type) -> bool {
        let ty = &argument.ty;
        let coercion = self.coercion();
        let is_text = matches!(ty, Type::String(_));
        match accepts {
            Accepts::Lambda { is_test, .. } => !is_test || *ty == Type::Boolean || ty.fits_anywhere(),
            _ if matches!(argument.kind, ExprKind::Lambda(_)) => false,
            _ if ty.fits_anywhere() => true,
            Accepts::Types(test, _) => test(ty),
            Accepts::Boolean => *ty == Type::Boolean || is_text && coercion.may_be_ansi(),
            Accepts::Digits => is_text && (coercion.may_be_ansi() || !self.varies(argument)),
            Accepts::Same => true,
            Accepts::Like(formula) => {
                coercion.without_text().common(&like(formula), ty).is_some()
                    || ty.is_complex() && coercion.common(&like(formula), ty).is_some()
            }
            Accepts::Compared(formula) => coercion.compares(&like(formula), ty, Compared::ForEquality),
        }
    }

    /// Returns whether the value certainly differs from row to row. A session's variable and a function's parameter do
    /// not.
    fn varies(&self, value: &Expr) -> bool {
        let is_stored = |column: ColumnId| {
            matches!(
                self.bound[column].definition,
                Definition::Stored { .. } | Definition::Used { .. } | Definition::Optional { .. }
            )
        };
        value.any(&|part| part.as_column().is_some_and(is_stored))
    }

    fn evaluate(&self, formula: &Formula, signature: &Signature, name: Name, arguments: &[Expr]) -> TypeResult {
        let place = || format!("`{name}`");
        Ok(match formula {
            Formula::Fixed(ty) => ty.clone(),
            Formula::Argument(position) => arguments
                .get(*position)
                .map(|argument| argument.ty.clone())
                .filter(|ty| *ty != Type::Null)
                .unwrap_or_default(),
            Formula::Of(function, formulas) => {
                let types = formulas.iter().map(|formula| self.evaluate(formula, signature, name, arguments));
                function(&types.collect::<Result<Vec<Type>, Box<BindFinding>>>()?)
            }
            Formula::Common => {
                let first =
                    signature.parameters.iter().position(|parameter| matches!(parameter.accepts[..], [Accepts::Same]));
                let values = arguments.iter().skip(first.unwrap_or(0));
                match self.coercion().common_of(values.clone().map(|value| &value.ty)) {
                    Ok(common) => common,
                    Err(_) => self.common_type(values, &place())?,
                }
            }
            Formula::Pairs | Formula::Fields if arguments.len() % 2 == 1 => {
                let message = format!("`{name}` takes its arguments in pairs, and is given {}", arguments.len());
                return Err(wrong_arguments(
                    arguments[arguments.len() - 1].span,
                    message,
                    "give each key or name a value",
                ));
            }
            Formula::Pairs if self.coercion() == Coercion::Hive => Type::map(Type::Unknown, Type::Unknown),
            Formula::Pairs => Type::map(
                self.common_type(arguments.iter().step_by(2), &place())?,
                self.common_type(arguments.iter().skip(1).step_by(2), &place())?,
            ),
            Formula::Fields => {
                if let Some(odd) = arguments.iter().step_by(2).find(|name| self.varies(name)) {
                    let message = format!(
                        "`{name}` takes the names of fields in quotes, and {} is a column",
                        self.quoted(odd.span)
                    );
                    return Err(wrong_arguments(odd.span, message, "write `'name', value` for each field"));
                }
                let field = |pair: &[Expr]| Some((Name::from(&pair[0].as_text()?.to_lowercase()), pair[1].ty.clone()));
                arguments.chunks(2).map(field).collect::<Option<Vec<_>>>().map_or(Type::Unknown, Type::of_fields)
            }
            Formula::Schema => {
                let spelled = |text: Name| sql::data_type(&text).or_else(|| sql::data_type(&format!("struct<{text}>")));
                arguments[1].as_text().and_then(spelled).unwrap_or_default()
            }
        })
    }
}

fn wrong_arguments(span: Span, message: String, help: &str) -> Box<BindFinding> {
    Box::new(BindFinding::new(BindFindingKind::FunctionArguments, span, message, help))
}

fn wanted(parameter: &Parameter, like: impl Fn(&Formula) -> Type) -> String {
    let name = |accepts: &Accepts| match accepts {
        Accepts::Types(_, name) => Some((*name).to_owned()),
        Accepts::Boolean => Some("a BOOLEAN".to_owned()),
        Accepts::Like(formula) | Accepts::Compared(formula) => Some(like(formula).to_string()),
        Accepts::Lambda { .. } => Some("a condition".to_owned()),
        Accepts::Same | Accepts::Digits => None,
    };
    let names = join(parameter.accepts.iter().filter_map(name), " or ");
    if names.is_empty() { "a value".into() } else { names }
}

fn arity<'s>(signatures: impl Iterator<Item = &'s Signature> + Clone) -> String {
    let least = signatures.clone().map(|signature| signature.required).min().unwrap_or(0);
    if signatures.clone().any(|signature| signature.is_variadic) {
        return format!("at least {}", count(least, "argument"));
    }
    match signatures.map(|signature| signature.parameters.len()).max().unwrap_or(0) {
        most if most == least => count(least, "argument"),
        most if most == least + 1 => format!("{least} or {most} arguments"),
        most => format!("{least} to {most} arguments"),
    }
}

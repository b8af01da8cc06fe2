//! What `%05d` in Python and `printf`, and `{:>5}` in Python, ask for.

use super::holes::Holes;
use super::text::Text;

/// Wider fields than this are not followed.
const MAX_WIDTH: usize = 1000;

#[derive(Clone, Default)]
pub struct Specification {
    /// The letter at the end of the specification, or `s` if it has none.
    pub kind: char,
    fill: char,
    /// `<`, `>` or `^`; with none, texts go to the left and numbers to the right.
    align: Option<char>,
    width: usize,
    precision: Option<usize>,
}

impl Specification {
    /// Reads what stands after a `%`, as in `-10s`. Returns `None` for a specification that is not modelled.
    fn of_percent(flags: &str, kind: char) -> Option<Self> {
        let (align, flags) = flags.strip_prefix('-').map_or(('>', flags), |rest| ('<', rest));
        let fill = if flags.starts_with('0') && kind != 's' && align == '>' { '0' } else { ' ' };
        Self { kind, fill, align: Some(align), ..Self::default() }.with_sizes(flags)
    }

    /// Reads what stands after the `:` between braces.
    pub fn of_braces(raw: &str) -> Option<Self> {
        let mut specification = Self { kind: 's', fill: ' ', ..Self::default() };
        let signs = raw.chars().collect::<Vec<_>>();
        let mut rest = match &signs[..] {
            [fill, align @ ('<' | '>' | '^'), rest @ ..] => {
                specification.fill = *fill;
                specification.align = Some(*align);
                rest
            }
            [align @ ('<' | '>' | '^'), rest @ ..] => {
                specification.align = Some(*align);
                rest
            }
            rest => rest,
        };
        if rest.first() == Some(&'0') && specification.fill == ' ' {
            specification.fill = '0';
        }
        if rest.last().is_some_and(char::is_ascii_alphabetic) {
            specification.kind = *rest.split_off_last()?;
        }
        specification.with_sizes(&String::from_iter(rest))
    }

    fn with_sizes(self, sizes: &str) -> Option<Self> {
        let number = |digits: &str| {
            digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| format!("0{digits}").parse().ok())?
        };
        let (width, precision) =
            sizes.split_once('.').map_or((sizes, None), |(width, precision)| (width, Some(precision)));
        let precision = precision.map_or(Some(None), |precision| number(precision).map(Some))?;
        Some(Self { width: number(width).filter(|width| *width <= MAX_WIDTH)?, precision, ..self })
    }

    /// Returns whether the specification leaves any value as it is.
    pub fn is_plain(&self) -> bool {
        self.width == 0 && self.precision.is_none()
    }

    /// Returns the width, if the value is padded with zeros in front.
    pub fn zero_padded_width(&self) -> Option<usize> {
        (self.fill == '0' && self.align != Some('<')).then_some(self.width)
    }

    /// Formats a text, which must hold no choice.
    pub fn of_text(&self, holes: &Holes, text: &Text) -> Option<Text> {
        if self.is_plain() {
            return Some(text.clone());
        }
        holes
            .has_fixed_width(text)
            .then(|| self.padded(text[..self.precision.unwrap_or(usize::MAX).min(text.len())].into(), '<'))
    }

    pub fn of_number(&self, number: i64) -> Option<Text> {
        let is_plain = self.precision.is_none() && (number >= 0 || self.fill != '0') && "dis".contains(self.kind);
        is_plain.then(|| self.padded(Text::from(&*number.to_string()), '>'))
    }

    fn padded(&self, text: Text, usual: char) -> Text {
        let missing = self.width.saturating_sub(text.len());
        let before = match self.align.unwrap_or(usual) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        };
        let fill = |count: usize| self.fill.to_string().repeat(count);
        Text::from(&*fill(before)).plus(&text).and(&fill(missing - before))
    }
}

/// Fills in each `%…` of a format. `next` gives the next value, or the one of that name, as the specification asks.
/// `None` for a format that is not followed.
pub fn percent_format(
    format: &Text,
    next: &mut dyn FnMut(Option<&str>, &Specification) -> Option<Text>,
) -> Option<Text> {
    let mut text = Text::default();
    let mut at = 0;
    let percent = Text::from("%");
    while let Some(start) = format.find(&percent, at) {
        text.push(&format[at..start]);
        let is_named = format.get(start + 1)?.value == '(';
        let flags = if is_named { format.find(&Text::from(")"), start)? + 1 } else { start + 1 };
        let name = is_named.then(|| Text::from(&format[start + 2..flags - 1]).to_string());
        let end = flags + format[flags..].iter().position(|character| !"0123456789.-".contains(character.value))?;
        match format[end].value {
            '%' => text.push(&format[end..=end]),
            kind if kind.is_ascii_alphabetic() => {
                let specification = Specification::of_percent(&Text::from(&format[flags..end]).to_string(), kind)?;
                text.push(&next(name.as_deref(), &specification)?);
            }
            _ => return None,
        }
        at = end + 1;
    }
    Some(text.plus(&format[at..]))
}

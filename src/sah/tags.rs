//! A lenient reader for the tags of work units, results and BOINC's files, which are not XML.

use std::fmt::Display;

/// The text inside one element. A missing element is an empty one.
#[derive(Clone, Copy, Debug)]
pub struct Element<'a> {
    name: &'a str,
    /// Everything between the opening and the closing tag.
    pub inner: &'a str,
}

/// A field whose text is not what its name calls for.
#[derive(Debug, thiserror::Error)]
#[error("<{field}> is {text:?}, which is not {wanted}")]
pub struct BadField {
    field: String,
    text: String,
    wanted: String,
}

impl<'a> Element<'a> {
    /// A whole file, as the parent of its top elements.
    pub fn root(text: &'a str) -> Self {
        Self { name: "", inner: text }
    }

    /// The first element of this name at any depth.
    pub fn find(self, name: &'a str) -> Option<Self> {
        self.all(name).next()
    }

    /// Like [`find`](Self::find), with an empty element in place of a missing one.
    pub fn child(self, name: &'a str) -> Self {
        self.find(name).unwrap_or(Self { name, inner: "" })
    }

    /// Every element of this name, in order. One that is never closed runs to its parent's end.
    pub fn all(self, name: &'a str) -> impl Iterator<Item = Self> {
        let (opening, closing) = (format!("<{name}"), format!("</{name}>"));
        let mut rest = self.inner;
        std::iter::from_fn(move || {
            loop {
                rest = rest.split_once(&opening)?.1;
                if rest.starts_with(|next: char| next == '>' || next == '/' || next.is_whitespace())
                {
                    break;
                }
            }
            let (attributes, after) = rest.split_once('>')?;
            let inner;
            (inner, rest) = if attributes.ends_with('/') {
                ("", after)
            } else {
                after.split_once(&closing).unwrap_or((after, ""))
            };
            Some(Self { name, inner })
        })
    }

    /// The trimmed text, with entities decoded.
    pub fn text(self) -> String {
        let mut pieces = self.inner.trim().split('&');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest))) {
                Some((character, rest)) => text += &format!("{character}{rest}"),
                None => text += &format!("&{piece}"),
            }
        }
        text
    }

    /// A finite number; 0 if the element is empty.
    pub fn number(self) -> Result<f64, BadField> {
        let text = self.inner.trim();
        let value = if text.is_empty() { Some(0.0) } else { text.parse().ok() };
        value.filter(|value: &f64| value.is_finite()).ok_or_else(|| self.is_not("a finite number"))
    }

    /// A whole number from 0 to 2^32 - 1; 0 if the element is empty.
    pub fn count(self) -> Result<usize, BadField> {
        let value = self.number()?;
        let whole = f64::from(value as u32) == value;
        whole.then_some(value as usize).ok_or_else(|| self.is_not("a whole number below 2^32"))
    }

    /// The items of an `x-csv` list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.inner.split(',').filter(|item| !item.trim().is_empty());
        items.map(move |inner| Self { inner, ..self })
    }

    /// The complaint that this element is not `wanted`.
    pub fn is_not(self, wanted: impl Display) -> BadField {
        let text = self.inner.trim().chars().take(40).collect();
        BadField { field: self.name.to_owned(), text, wanted: wanted.to_string() }
    }
}

/// A text less its `<!-- comments -->`, so that a field that was commented out is not read.
pub fn without_comments(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, comment)) = rest.split_once("<!--")
        && let Some((_, after)) = comment.split_once("-->")
    {
        kept += before;
        rest = after;
    }
    kept + rest
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_the_first_element_with_the_whole_name() {
        let root = Element::root("<time_jd>1</time_jd><a><time> 2 </time></a><time>3</time><b/>");
        assert_eq!(root.child("time").number().unwrap(), 2.0);
        assert_eq!(root.find("b").unwrap().inner, "");
        assert!(root.find("tim").is_none());
    }

    #[test]
    fn entities_are_decoded_once_and_bare_ampersands_stay() {
        assert_eq!(Element::root("a&amp;lt; &#233; R&D").text(), "a&lt; é R&D");
    }

    #[test]
    fn a_bad_number_names_its_field() {
        let error = Element::root("<x>1,5</x>").child("x").number().unwrap_err();
        assert_eq!(error.to_string(), "<x> is \"1,5\", which is not a finite number");
    }
}

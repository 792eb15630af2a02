//! Splits C source into tokens, which together are the whole text.

use logos::Logos;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    #[regex(r"([ \t\r\f]|\\\n)+")]
    #[regex(r"//([^\n\\]|\\(.|\n))*", allow_greedy = true)]
    #[regex(r"/\*[^*]*\*+([^/*][^*]*\*+)*/")]
    Space,
    #[token("\n")]
    Newline,
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Word,
    #[regex(r"[0-9]([A-Za-z0-9_.]|'[A-Za-z0-9])*")]
    #[regex(r#""([^"\\\n]|\\(.|\n))*""#)]
    #[regex(r"'([^'\\\n]|\\.)*'")]
    Literal,
    #[regex("<<=?|>>=?|##|->|--")]
    #[regex(r"[^\n]", priority = 0)]
    Mark,
    /// A comment or a quote that is never closed, which is left to the compiler. As one token it is
    /// scanned once, and not again from each opening within it.
    #[regex(r"/\*([^*]|\*+[^/*])*\**")]
    #[regex(r#""([^"\\\n]|\\(.|\n))+"#)]
    #[regex(r"'([^'\\\n]|\\.)+")]
    Unclosed,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn is_blank(&self) -> bool {
        matches!(self.kind, Kind::Space | Kind::Newline)
    }
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let spanned = Kind::lexer(text).spanned();
    spanned
        .map(|(kind, span)| Token { kind: kind.unwrap_or(Kind::Mark), text: &text[span] })
        .collect()
}

/// Lines as the preprocessor sees them, each with its newline.
pub fn lines<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> {
    tokens.split_inclusive(|token| token.kind == Kind::Newline)
}

/// A line's tokens after its `#`, if it is a directive.
pub fn directive<'a>(line: &[Token<'a>]) -> Option<Vec<&'a str>> {
    let mut solid = line.iter().filter(|token| !token.is_blank()).map(|token| token.text);
    (solid.next()? == "#").then(|| solid.collect())
}

pub fn is_identifier(text: &str) -> bool {
    matches!(tokens(text)[..], [Token { kind: Kind::Word, .. }])
}

/// Whether the word stands in the text, outside comments.
pub fn mentions(text: &str, word: &str) -> bool {
    text.contains(word) && tokens(text).iter().any(|token| token.text == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn what_is_never_closed_is_one_token() {
        use Kind::*;
        for (text, kinds) in [
            ("/* /* \n /* *", &[Unclosed][..]),
            ("\"a\\\"b\\\"c\nx", &[Unclosed, Newline, Word]),
            ("'a\\'b\\'c\nx", &[Unclosed, Newline, Word]),
            ("/**/'a'/1'000/\"\"", &[Space, Literal, Mark, Literal, Mark, Literal]),
        ] {
            assert_eq!(
                Vec::from_iter(tokens(text).iter().map(|token| token.kind)),
                kinds,
                "{text}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(512))]

        #[test]
        fn tokens_are_the_whole_text(text in r#"[a1/*"'\\\n <#é]{0,16}"#) {
            prop_assert_eq!(tokens(&text).iter().map(|token| token.text).collect::<String>(), text);
        }
    }
}

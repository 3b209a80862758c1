//! The macros that make an option's type, its parser and its line of `docs/options.md` from one declaration.

macro_rules! choices {
    ($($name:ident { $($variant:ident = $text:literal),* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl Value for $name {
            fn parse(text: &str) -> Option<Self> {
                match text.to_ascii_lowercase().as_str() { $($text => Some(Self::$variant),)* _ => None }
            }
            fn expected() -> String {
                format!("one of {}", [$($text),*].join(", "))
            }
        }
    )*};
}

macro_rules! declare_options {
    ($name:ident; $($section:literal { $($field:ident: $type:ty = $key:literal $(| $old:literal)*, $default:literal, $meaning:literal;)* })*) => {
        #[derive(Clone, Debug)]
        #[allow(dead_code, reason = "a few options are acted on as text, before a table is open")]
        pub struct $name {
            $($(#[doc = $meaning] pub $field: $type,)*)*
            /// All options as text, those that Forebay does not know included.
            pub all: Options,
        }

        #[allow(dead_code, reason = "not every kind of options is checked for unknown keys")]
        impl $name {
            pub const KEYS: &[&str] = &[$($($key,)*)*];

            pub fn parse(all: Options) -> Result<$name> {
                Ok($name {
                    $($($field: {
                        let set = [$key $(, $old)*].into_iter().find_map(|key| all.get_key_value(key));
                        set.map_or_else(|| parse($key, $default), |(key, text)| parse(key, text))?
                    },)*)*
                    all,
                })
            }

            /// The options as Markdown.
            pub fn reference() -> String {
                let mut text = String::new();
                $(
                    text += concat!("\n### ", $section, "\n\n| Option | Value | Default | Meaning |\n|---|---|---|---|\n");
                    $(text += &format!("| `{}` | {} | {} | {} |\n", $key, <$type>::expected(), $default, $meaning);)*
                )*
                text
            }
        }
    };
}

pub(super) use {choices, declare_options};

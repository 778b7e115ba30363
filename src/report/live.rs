//! A page that is served while its subject changes, and that keeps itself up to date.

use super::html::{self, Html};

/// Like [`html::page`]. While it is in view, the page fetches itself again and takes over what has changed.
pub fn page(title: &str, subtitle: &str, sections: impl IntoIterator<Item = Html>) -> String {
    // No escaped text can hold a quote or a tag, so each of these is the template's own.
    html::page(title, subtitle, sections)
        .replacen("\"default-src 'none';", "\"default-src 'none'; connect-src 'self';", 1)
        .replacen("</style>", concat!(include_str!("live.css"), "</style>"), 1)
        .replacen("</script>", concat!(include_str!("live.js"), "</script>"), 1)
}

/// A bar that is filled to a share from 0 to 1.
pub fn progress(share: f64) -> Html {
    Html(format!("<progress max=\"1\" value=\"{share:.4}\" aria-label=\"Progress\"></progress>\n"))
}

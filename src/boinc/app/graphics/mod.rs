//! The live page that "Show graphics" opens in the BOINC Manager.
//!
//! ```text
//! search -> view (what is in hand, what was found) <- page <- http (its own threads) <- browser
//! ```
//!
//! The search only leaves notes in a view. All drawing is done when a browser asks, on the thread that
//! answers it, and from a copy of the data that this thread reads from the task's input file. So the page
//! costs nothing while no one looks, and shares no samples with the search.

mod http;
mod page;
mod survey_view;
mod unit_view;
mod view;

use std::sync::Arc;

pub use survey_view::SurveyView;
pub use unit_view::UnitView;
pub use view::View;

use super::control::Control;
use page::Page;

/// Serves a task's page until the process ends, and tells the client its address. With no client, or
/// no port to listen on, the task runs without.
pub fn show(control: &Arc<Control>, view: Arc<dyn View>, device: String) {
    let Some(channels) = control.channels else { return };
    let page = Page::new(Arc::clone(control), view, device);
    match http::serve(move || page.html()) {
        Ok(url) => channels.graphics.send(&format!("<web_graphics_url>{url}</web_graphics_url>\n")),
        Err(cause) => tracing::warn!("No graphics: {cause}"),
    }
}

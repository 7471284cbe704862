//! Changes as one JSON object, which says what may be missing from them.

use query::ReplyError;
use query::history::{ChangeLayout, Frame, Gap, Layout, spell_place};
use query::paths::Context;
use rib::{PastChange, Place};

use crate::json::{Json, Word};
use crate::sinks::Ndjson;

pub(super) struct Object {
    frame: Frame,
    lines: ChangeLayout<Ndjson>,
}

impl Object {
    pub fn new(frame: Frame, lines: ChangeLayout<Ndjson>) -> Object {
        Object { frame, lines }
    }
}

impl Layout for Object {
    const SEPARATOR: &[u8] = b",";

    fn detail(&self) -> rib::Detail {
        self.lines.detail()
    }

    fn begin(&mut self, out: &mut Vec<u8>) {
        let json = &mut Json::new(out);
        let rib::Status { state, reason, .. } = Gap::status(&self.frame.gaps);
        fields!(json.begin_object(), "from": self.frame.times[0]);
        fields!(json, "until": self.frame.times[1], "viewState": Word(state.name()), "viewStateReason": &*reason.text);
        fields!(json, "viewCaveats": reason.caveats);
        json.key(key!("gaps")).begin_array();
        for gap in &self.frame.gaps {
            fields!(json.begin_object(), "from": gap.from);
            fields!(json, "until": gap.until, "reason": gap.reason.as_str());
            json.end_object();
        }
        json.end_array()
            .key(key!("changes"))
            .begin_array()
            .newline();
    }

    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        self.lines.change(out, context, change)
    }

    fn end(&mut self, out: &mut Vec<u8>, _: u64, next_after: Option<Place>) {
        let json = &mut Json::new(out);
        let next_after = next_after.map(spell_place);
        fields!(json.end_array(), "nextAfter": next_after.as_deref());
        json.end_object().newline();
    }
}

//! Time zones for `Intl.DateTimeFormat`. Offsets come from jiff, and display names from ICU4X.

use icu_datetime::{NoCalendarFormatter, fieldsets::zone};
use icu_locale_core::Locale;
use icu_time::zone::{IanaParser, UtcOffset, ZoneNameTimestamp, iana::IanaParserExtended};
use jiff::tz::TimeZone;
use rquickjs::{Ctx, Function, Object, Result};

use super::error::{Fallible, throwing};
use crate::engine::{
    globals::calendar::{LOCAL_ZONE, fields, within_range},
    utf8::Text,
};

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("zoneId", Function::new(ctx.clone(), id)?)?;
    native.set("zoneClock", Function::new(ctx.clone(), clock)?)?;
    native.set("zoneName", Function::new(ctx.clone(), name)?)
}

/// The zone of an IANA name or an offset such as `+05:30`; by default, the host's.
fn find(zone: Option<&str>) -> Fallible<TimeZone> {
    Ok(match zone {
        None => LOCAL_ZONE.clone(),
        Some(offset) if offset.starts_with(['+', '-']) => {
            jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(offset)?
        }
        Some(name) => TimeZone::get(name)?,
    })
}

/// The canonical name of a zone, if it has one.
fn id(zone: Option<Text<'_>>) -> Option<&'static str> {
    let zone = find(zone.as_ref().map(Text::utf8).as_deref()).ok()?;
    match IanaParserExtended::new().parse(zone.iana_name()?).canonical {
        "Etc/Unknown" => None,
        "Etc/UTC" | "Etc/GMT" => Some("UTC"),
        canonical => Some(canonical),
    }
}

fn clock(ctx: Ctx<'_>, zone: Option<String>, milliseconds: i64) -> Result<Vec<i32>> {
    throwing(&ctx, || Ok(fields(&find(zone.as_deref())?, milliseconds).to_vec()))
}

/// What the locale calls the zone at that moment, if it has a name for it.
fn name(ctx: Ctx<'_>, locale: String, long: bool, zone: Option<String>, milliseconds: i64) -> Result<Option<String>> {
    throwing(&ctx, || {
        let (zone, (moment, _)) = (find(zone.as_deref())?, within_range(milliseconds));
        let offset = UtcOffset::try_from_seconds(zone.to_offset(moment).seconds()).ok();
        let preferences = locale.parse::<Locale>()?.into();
        let ids = [zone.iana_name().unwrap_or_default(), "Etc/Unknown"].map(|name| IanaParser::new().parse(name));
        let at = ZoneNameTimestamp::from_epoch_seconds(moment.as_second());
        let zones = ids.map(|id| id.with_offset(offset).with_zone_name_timestamp(at));
        let [name, bare_offset] = if long {
            let formatter = NoCalendarFormatter::try_new(preferences, zone::SpecificLong)?;
            zones.map(|zone| formatter.format(&zone).to_string())
        } else {
            let formatter = NoCalendarFormatter::try_new(preferences, zone::SpecificShort)?;
            zones.map(|zone| formatter.format(&zone).to_string())
        };
        Ok((name != bare_offset).then_some(name))
    })
}

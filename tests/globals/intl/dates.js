const date = new Date("2024-09-05T03:04:06.078Z");
const timeZone = "UTC";
for (const locale of [
  "en-US",
  "en-GB",
  "en-CA",
  "en-IN",
  "de-DE",
  "fr-FR",
  "es-ES",
  "pt-BR",
  "sv-SE",
  "ru",
  "ja-JP",
  "zh-CN",
]) {
  console.log(date.toLocaleString(locale, { timeZone }), "|", date.toLocaleTimeString(locale, { timeZone }));
  for (const options of [
    { weekday: "long", year: "numeric", month: "long", day: "numeric" },
    { month: "short", day: "2-digit", hour: "2-digit", minute: "2-digit" },
    { month: "long", year: "2-digit" },
    { dateStyle: "medium", timeStyle: "short" },
  ]) {
    console.log(" ", new Intl.DateTimeFormat(locale, { ...options, timeZone }).format(date));
  }
}

for (const timeZone of [
  "utc",
  "America/New_York",
  "Europe/London",
  "Europe/Berlin",
  "Asia/Kolkata",
  "Australia/Sydney",
]) {
  for (const moment of ["2024-01-15T23:30Z", "2024-07-15T23:30Z"]) {
    const show = (timeZoneName) =>
      new Date(moment).toLocaleString("en-US", { timeZone, timeZoneName, hourCycle: "h23" });
    console.log(show("short"), "|", show("long"));
  }
}
console.log(date.toLocaleTimeString("en", { timeZone: "America/St_Johns", timeZoneName: "longOffset" }));
console.log(date.toLocaleTimeString("fr", { timeZone: "America/Lima", timeZoneName: "shortOffset" }));

const clock = Intl.DateTimeFormat("en-GB", {
  timeZone: "asia/tokyo",
  hour: "numeric",
  minute: "numeric",
  second: "numeric",
  fractionalSecondDigits: 3,
});
console.log(JSON.stringify(clock.formatToParts(date.getTime())));
console.log(JSON.stringify(clock.resolvedOptions()));
console.log(date.toLocaleString("default", { month: "long" }), new Date(NaN).toLocaleDateString());
for (const time of [-8.64e15, 8.64e15])
  console.log(new Date(time).toLocaleDateString("en", { timeZone, era: "short" }));
console.log(/^\w{3} Sep 0\d 2024 \d\d:\d\d:06 GMT[+-]\d{4} \(.+\)$/.test(date), Date.parse(`${date}`));

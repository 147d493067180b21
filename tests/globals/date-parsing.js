// A date without a zone is local, so those are shown by the local clock.
const local = (date) =>
  [date.getFullYear(), date.getMonth() + 1, date.getDate(), date.getHours(), date.getMinutes(), date.getSeconds()].join(
    " ",
  );
for (const text of [
  "2024-01-05 10:00",
  "2024-01-05T10:00",
  "2024-1-5",
  "2024/01/05 10:00:30",
  "1/5/2024, 3:04:05\u202fPM",
  "01-05-24",
  "1.5.2024",
  "Jan 5, 2024",
  "5 January 2024 12:30 am",
  "Friday, January 5, 2024",
  "05-Jan-2024",
  "Sept 2024",
  "March 7",
  "Feb 30, 2024",
]) {
  console.log(text, "=>", local(new Date(text)));
}
for (const text of [
  "2024",
  "2024-01-05",
  "2024-02-30",
  "2024-01-05t10:00:00.123456789z",
  "2024-01-05T10:00:00+0530",
  "2024-01-05T24:00:00Z",
  "2024-01-05 10:00:00.5+02",
  "2024-01-05 10:00:00 UTC",
  "2024-01-05 10:00:00 -08:00",
  "Fri, 05 Jan 2024 10:00:00 PST",
  "Fri Jan 05 2024 10:00:00 GMT+0100 (Central European Standard Time)",
  "+275760-09-13T00:00:00Z",
  "+275760-09-13T00:00:01Z",
  "-000001-01-01T00:00:00Z",
  "2024-01-05T10:00:00+02",
  "2024-01-05T10",
  "2024-13-01",
  "25/12/2024",
  "January 5th, 2024",
  "2024-01-05 10:00 CET",
  "1704448800000",
  "",
]) {
  console.log(`${text} => ${Date.parse(text)}`);
}

for (const fault of [
  () => (1).toLocaleString("en_US"),
  () => (1).toLocaleString("en", { style: "currency" }),
  () => (1).toLocaleString("en", { style: "currency", currency: "$" }),
  () => (1).toLocaleString("en", { style: "money" }),
  () => (1).toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 1 }),
  () => new Date(0).toLocaleString("en", { timeZone: "Mars/Olympus" }),
  () => new Date(0).toLocaleString("en", { month: "full" }),
  () => new Date(0).toLocaleString("en", { dateStyle: "long", hour: "numeric" }),
  () => new Date(0).toLocaleDateString("en", { timeStyle: "long" }),
  () => new Intl.DateTimeFormat().format("2024-01-05"),
  () => new Intl.RelativeTimeFormat().format(1, "fortnight"),
  () => new Intl.ListFormat().format([1]),
]) {
  try {
    console.log(fault());
  } catch (error) {
    console.log(error.name);
  }
}

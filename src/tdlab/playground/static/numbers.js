// Numbers as they are shown.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", { signDisplay: "negative", ...options });
  return (value) => format(value).replace("-", "−").replace("E", "e");
};

const HUGE = 1e15;
const scientific = formatter({ notation: "scientific", maximumSignificantDigits: 3 });

/** Keeps huge numbers short: values that are diverging can have hundreds of digits. */
const bounded = (format) => (value) => (Math.abs(value) >= HUGE ? scientific : format)(value);

export const count = formatter({});
export const figure = bounded(formatter({ maximumSignificantDigits: 4 }));
export const compact = bounded(formatter({ notation: "compact", maximumSignificantDigits: 3 }));
const [hundredths, tenths] = [2, 1].map((maximumFractionDigits) => formatter({ maximumFractionDigits }));

/** In about four characters, to fit a quarter of a cell. */
export function brief(value) {
  const size = Math.abs(value);
  if (size >= HUGE) return "…";
  return size < 1
    ? hundredths(value).replace("0.", ".")
    : size < 10
      ? tenths(value)
      : compact(Math.round(value));
}

export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

// Schemas of arguments and results.

/** The part of Standard Schema and Standard JSON Schema that is used here. Zod 4 and ArkType have both. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output };
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly jsonSchema: Record<"input" | "output", (options: ConversionOptions) => JsonSchema>;
  };
}

type Validation<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

interface ConversionOptions {
  readonly target: "draft-2020-12";
  readonly libraryOptions?: Record<string, unknown>;
}

/** A JSON Schema. */
export type JsonSchema = Record<string, unknown>;

/** A Standard Schema, which gives types, or a plain JSON Schema. */
export type Schema = StandardSchema | JsonSchema;

/** Zod refuses these types unless it is told what they become in JSON. */
const ZOD_OPTIONS = {
  unrepresentable: "any",
  override({ zodSchema, jsonSchema }: { zodSchema: { _zod: { def: { type: string } } }; jsonSchema: JsonSchema }) {
    if (zodSchema._zod.def.type === "bigint") jsonSchema.type = "integer";
    if (zodSchema._zod.def.type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
  },
};

function standard(schema: Schema): StandardSchema["~standard"] | undefined {
  return (schema as Partial<StandardSchema>)["~standard"];
}

/** The JSON Schema of what `schema` takes or gives. */
export function toJsonSchema(schema: Schema, side: "input" | "output"): JsonSchema {
  const library = standard(schema);
  if (!library) return schema as JsonSchema;
  if (!library.jsonSchema) {
    throw new TypeError(
      `this ${library.vendor} schema has no JSON Schema; use one with Standard JSON Schema, such as Zod 4.2`,
    );
  }
  const libraryOptions = library.vendor === "zod" ? ZOD_OPTIONS : undefined;
  return library.jsonSchema[side]({ target: "draft-2020-12", libraryOptions });
}

/** Applies what JSON Schema cannot say, such as refinements and transforms. */
export async function validate(schema: Schema, value: unknown, fail: (issues: string) => Error): Promise<unknown> {
  const result = (await standard(schema)?.validate(value)) ?? { value };
  if (!result.issues) return result.value;
  const issues = Array.from(result.issues.slice(0, 5), ({ path = [], message }) => {
    const place = Array.from(path, (part) => String(typeof part === "object" ? part.key : part)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  throw fail(issues.join("; "));
}

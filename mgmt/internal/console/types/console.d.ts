// What the console's modules share. The namespace Api is written by main.go, beside this file.

/** What an element may hold. What is null, undefined, false or empty is left out. */
type Child = Node | string | number | null | undefined | false | Child[];

/** Attributes, and handlers such as onclick. `key` tells an element from its siblings over a redraw. */
type Props = { [name: string]: string | number | boolean | null | undefined | ((event: any) => unknown) };

/** A URL's parameters. Those that are empty are left out. */
type Query = { [name: string]: string | number | boolean | null | undefined };

type Tone = "good" | "warn" | "bad" | "info" | "plain";

type View = import("../assets/core/view.js").View;
type Resource<T> = import("../assets/core/resource.js").Resource<T>;

/** A page starts what it needs, once, and returns what draws it, which is called on every change. */
type Page = (view: View) => () => Child;

interface JSON {
  rawJSON(text: string): object;
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): any;
}

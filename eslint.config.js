import js from "@eslint/js";
import globals from "globals";

const MARKUP = [
  "innerHTML",
  "outerHTML",
  "insertAdjacentHTML",
  "setHTMLUnsafe",
  "createContextualFragment",
  "srcdoc",
];

export default [
  js.configs.recommended,
  { files: ["interfaces/**"], languageOptions: { globals: globals.browser } },
  { files: ["integrations/**"], languageOptions: { globals: globals.nodeBuiltin } },
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "no-console": "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP.map((property) => ({
          property,
          message: "Build elements with h(), so that text stays text.",
        })),
        {
          object: "document",
          property: "cookie",
          message: "A cookie would let another site act as the user.",
        },
      ],
      "prefer-const": "error",
    },
  },
];

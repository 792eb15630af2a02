import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

export default defineConfig(globalIgnores(["target", "runs"]), {
  files: ["src/report/html/script/*.js"],
  extends: [js.configs.recommended],
  languageOptions: { globals: globals.browser },
  rules: {
    eqeqeq: "error",
    "prefer-const": "error",
    // Users' text must stay text.
    "no-restricted-properties": [
      "error",
      ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
    ],
  },
});

import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "/static/",
  plugins: [react()],
  // The server puts a new nonce in this word's place in each response.
  html: { cspNonce: "NONCE_OF_THIS_RESPONSE" },
  build: {
    assetsInlineLimit: 0,
    outDir: "../platform/coverslip/static",
    emptyOutDir: true,
    chunkSizeWarningLimit: 2000,
  },
});

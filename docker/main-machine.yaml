# Added to compose.yaml on the main machine, it lets workers on other machines in.
services:
  postgres:
    ports: ["${COVERSLIP_MAIN:?Set this machine's private IP address in .env}:5432:5432"]
  redis:
    ports: ["${COVERSLIP_MAIN}:6379:6379"]

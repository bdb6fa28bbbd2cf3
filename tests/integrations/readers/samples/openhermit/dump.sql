--
-- PostgreSQL database dump
--

\restrict U9dtqP8WEhXeAFlUkqBEJYJInfdghq92HO4UUwpU06fd9sl9uvpisZw0xF2GoMa

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Data for Name: memories; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.memories (agent_id, memory_key, content, metadata, grants, created_at, updated_at) FROM stdin;
clerk	project/pier/hours	The café opens at 8\n\tand "shuts" at 4; files in C:\\pier	{"tags": ["hours"], "title": "Hours"}	[]	2026-03-02T09:30:00.000Z	2026-03-04T10:00:00.000Z
clerk	user/zoë/diet	Zoë's allergy is walnuts	{}	[{"type": "user", "value": "zoë"}, {"type": "role", "value": "owner"}]		2026-03-03T09:30:00.000Z
clerk	mem-1a2b3c4d	The ferry leaves at seven	{}	[{"type": "role", "value": "owner"}, {"type": "any"}]	2026-03-05T09:30:00.000Z	2026-03-05T09:30:00.000Z
\.


--
-- PostgreSQL database dump complete
--

\unrestrict U9dtqP8WEhXeAFlUkqBEJYJInfdghq92HO4UUwpU06fd9sl9uvpisZw0xF2GoMa

